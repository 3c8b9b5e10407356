//! Hand-built bytecode must do the same in every tier, and the heap must keep its promises.

mod assembler;
mod heap;

use aner_bytecode::{Instruction as I, *};
use assembler::*;

const INT_EDGES: [i64; 14] = [i64::MIN, i64::MIN + 1, -64, -7, -1, 0, 1, 2, 3, 7, 8, 63, 64, i64::MAX];
const FLOAT_EDGES: [f64; 9] =
    [f64::NAN, f64::NEG_INFINITY, -9.223372036854776e18, -2.5, -0.0, 0.0, 0.5, 2.0, 9.223372036854776e18];

/// Logs an operation on each pair of operands. The right one is a constant, and then hidden, as the left always is.
fn table(ty: TypeId, result: Kind, edges: &[u64], operation: impl Fn(Reg, Reg, Reg) -> I + Sync) -> Vec<String> {
    run(|| {
        let (mut program, mut main) = (program(), Assembler::default());
        let kind = program.types[ty.index()].words[0];
        let mut row = Assembler::default();
        let left = row.parameter(kind);
        for (&bits, hide) in edges.iter().flat_map(|bits| [(bits, false), (bits, true)]) {
            row.attempt(&mut program, |row, program| {
                let right = row.constant(kind, bits);
                let right = if hide { row.native(program, SAME, ty, right, ty)[0] } else { right };
                let value = row.define(result, |dst| operation(dst, left, right));
                row.log(program, value);
            });
        }
        let row = row.finish(&mut program, &[]);
        for &bits in edges {
            let left = main.constant(kind, bits);
            main.call(Callee::Function(row), &[left], &[]);
        }
        main.finish(&mut program, &[]);
        program
    })
}

#[test]
fn integer_operations_agree_at_the_edges() {
    use IntOp::*;
    let edges = INT_EDGES.map(i64::cast_unsigned);
    let at = |log: &[String], a, b| {
        let [a, b] = [a, b].map(|x| INT_EDGES.iter().position(|&edge| edge == x).expect("an edge"));
        log[2 * (a * INT_EDGES.len() + b)].clone()
    };
    for (op, a, b, expected) in [
        (Add, i64::MAX, 1, "9223372036854775807 + 1 overflows an Int"),
        (Subtract, -1, i64::MIN, "9223372036854775807"),
        (Multiply, -7, 3, "-21"),
        (FloorDivide, -7, 2, "-4"),
        (Remainder, 3, -7, "-4"),
        (Power, -1, i64::MAX, "-1"),
        (ShiftLeft, 1, 64, "0"),
        (ShiftRight, -7, 64, "-1"),
        (And, -7, 3, "1"),
        (Or, 8, 3, "11"),
        (Xor, 1, 3, "2"),
        (Min, -7, 3, "-7"),
        (Max, -7, 3, "3"),
        (WrappingAdd, i64::MAX, 1, "-9223372036854775808"),
        (WrappingMultiply, i64::MAX, 2, "-2"),
    ] {
        assert_eq!(
            at(&table(INT, Kind::Int, &edges, |dst, left, right| I::Int { op, dst, left, right }), a, b),
            expected
        );
    }
    for (op, expected) in [(IntUnaryOp::Negate, "7"), (IntUnaryOp::Abs, "7"), (IntUnaryOp::Invert, "6")] {
        assert_eq!(at(&table(INT, Kind::Int, &edges, |dst, _, src| I::IntUnary { op, dst, src }), 0, -7), expected);
    }
}

#[test]
fn float_operations_agree_at_the_edges() {
    let edges = FLOAT_EDGES.map(f64::to_bits);
    let minus_two_and_a_half_with_two = 2 * (3 * edges.len() + 7);
    use FloatOp::*;
    for (op, expected) in
        [(Divide, -1.25), (FloorDivide, -2.0), (Remainder, 1.5), (Power, 6.25), (Min, -2.5), (Max, 2.0)]
    {
        let log = table(FLOAT, Kind::Float, &edges, |dst, left, right| I::Float { op, dst, left, right });
        assert_eq!(log[minus_two_and_a_half_with_two], format!("{expected:?}"));
    }
    for (op, expected) in [(FloatUnaryOp::Round, "-2.0"), (FloatUnaryOp::Floor, "-3.0"), (FloatUnaryOp::Log, "NaN")] {
        assert_eq!(table(FLOAT, Kind::Float, &edges, |dst, _, src| I::FloatUnary { op, dst, src })[6], expected);
    }
    for (op, with_nan) in [(Comparison::NotEqual, "1"), (Comparison::Equal, "0"), (Comparison::GreaterEqual, "0")] {
        assert_eq!(
            table(FLOAT, Kind::Int, &edges, |dst, left, right| I::CompareFloats { op, dst, left, right })[0],
            with_nan
        );
    }
    let log = table(FLOAT, Kind::Int, &edges, |dst, _, src| I::FloatToInt { dst, src });
    assert_eq!([&log[0], &log[4], &log[6]], ["nan cannot be converted to an Int", "-9223372036854775808", "-2"]);
}

#[test]
fn endless_recursion_stops_at_one_depth_whatever_the_size_of_its_frames() {
    let depth_with = |registers: usize| {
        let log = run(|| {
            let (mut program, mut function) = (program(), Assembler::default());
            (0..registers).for_each(|_| _ = function.reg(Kind::Int));
            function.call(Callee::Function(FunctionId(0)), &[], &[]);
            function.finish(&mut program, &[]);
            program
        });
        assert_eq!(log[0], "limit");
        log[1].parse::<usize>().expect("a depth")
    };
    assert!(depth_with(200) >= 100_000);
    assert!(depth_with(100_000) >= 100);
}

/// A program whose main function is given a closure with that body.
fn with_callback(
    body: impl Fn(&mut Assembler, &mut Program, Reg),
    main_body: impl Fn(&mut Assembler, &mut Program, Reg),
) -> Program {
    let (mut program, mut closure, mut main) = (program(), Assembler::default(), Assembler::default());
    let environment = closure.parameter(Kind::Object);
    body(&mut closure, &mut program, environment);
    let word = closure.finish(&mut program, &[]).0;
    program.constants.push(Constant::Record { ty: ENVIRONMENT, word });
    let function = main.define(Kind::Object, |dst| I::LoadConstant { dst, constant: ConstantId(0) });
    main_body(&mut main, &mut program, function);
    main.finish(&mut program, &[]);
    program
}

fn call_back(function: &mut Assembler, program: &mut Program, closure: Reg) {
    function.native(program, CALL_BACK, FUNCTION, closure, UNIT);
}

#[test]
fn an_error_passes_through_a_native_with_its_frames() {
    let divide = |closure: &mut Assembler, _: &mut Program, _| {
        let (left, right) = (closure.int(1), closure.int(0));
        closure.define(Kind::Int, |dst| I::Int { op: IntOp::Remainder, dst, left, right });
    };
    assert_eq!(run(|| with_callback(divide, call_back))[..2], ["value", "2"]);
}

#[test]
fn recursion_through_a_native_cannot_overflow_the_stack() {
    let caught = |main: &mut Assembler, program: &mut Program, closure| {
        main.attempt(program, |main, program| call_back(main, program, closure));
    };
    let log = std::thread::spawn(move || {
        let (mut vm, log) = vm(&with_callback(call_back, caught), aner_vm::JitMode::Always);
        vm.run(FunctionId(1)).map(|()| log.take()).ok()
    });
    assert_eq!(log.join().expect("no panic").expect("the error is caught"), ["calls are nested too deeply"]);
}

/// Adds a top-level variable of one word.
fn global(program: &mut Program, kind: Kind) -> u32 {
    program.global_words.push(kind);
    program.global_words.len() as u32 - 1
}

#[test]
fn a_global_keeps_its_last_value_when_a_running_loop_fails() {
    let log = run(|| {
        let (mut program, mut main) = (program(), Assembler::default());
        let word = global(&mut program, Kind::Int);
        let total = |main: &mut Assembler| main.define(Kind::Int, |dst| I::LoadGlobal { dst, word, mutable: true });
        main.attempt(&mut program, |main, _| {
            main.count(0, 10_000, |main, _| {
                let (left, right) = (total(main), main.int(1 << 51));
                let src = main.define(Kind::Int, |dst| I::Int { op: IntOp::Add, dst, left, right });
                main.emit(I::StoreGlobal { word, src });
            });
        });
        let last = total(&mut main);
        main.log(&mut program, last);
        main.finish(&mut program, &[]);
        program
    });
    assert_eq!(log[1], (4095i64 << 51).to_string());
}

/// Writes `t[2, j] = 40 * j` for `j` in `first..=last`, a thousand times over, and logs that row.
fn write_row(layout: i64, value_kind: Kind, first: i64, last: i64) -> Vec<String> {
    run(|| {
        let (mut program, mut main) = (program(), Assembler::default());
        let (word, layout) = (global(&mut program, Kind::Tensor), main.int(layout));
        let tensor = main.native(&mut program, GRID, INT, layout, TENSOR)[0];
        main.emit(I::StoreGlobal { word, src: tensor });
        let row = main.int(2);
        let element = |column, value| Box::new(TensorElement { tensor, indices: vec![row, column], value });
        main.count(0, 1000, |main, _| {
            main.attempt(&mut program, |main, _| {
                main.count(first, last, |main, left| {
                    let right = main.int(40);
                    let src = main.define(Kind::Int, |dst| I::Int { op: IntOp::Multiply, dst, left, right });
                    let float = main.define(Kind::Float, |dst| I::IntToFloat { dst, src });
                    main.emit(I::TensorStore(element(left, if value_kind == Kind::Int { src } else { float })));
                });
            });
        });
        main.count(0, 5, |main, column| {
            let value = main.define(Kind::Float, |value| I::TensorLoad(element(column, value)));
            main.log(&mut program, value);
        });
        main.finish(&mut program, &[]);
        program
    })
}

#[test]
fn tensor_elements_agree_for_each_dtype_layout_and_range() {
    let row = |log: Vec<String>| log[log.len() - 6..].join(" ");
    for layout in 0..20 {
        let kind = if layout % 10 < 4 { Kind::Float } else { Kind::Int };
        let expected = match layout % 10 {
            7 => "0.0 40.0 80.0 120.0 0.0 0.0",
            9 => "0.0 1.0 1.0 1.0 1.0 1.0",
            _ => "0.0 40.0 80.0 120.0 160.0 200.0",
        };
        assert_eq!(row(write_row(layout, kind, 0, 5)), expected);
        assert_eq!(row(write_row(layout, kind, 0, 6)), expected);
    }
    assert_eq!(row(write_row(0, Kind::Float, -2, 1)), "0.0 40.0 0.0 0.0 -80.0 -40.0");
}

#[test]
fn the_verifier_refuses_a_leak_a_wrong_kind_and_an_unwritten_register() {
    let fault = |write: fn(&mut Assembler)| {
        let (mut program, mut function) = (program(), Assembler::default());
        write(&mut function);
        function.finish(&mut program, &[]);
        program.verify(&program.functions[0]).expect_err("the function is wrong")
    };
    assert!(fault(|f| _ = f.define(Kind::Object, |dst| I::NewList { dst, ty: INTS })).contains("ends holding 1"));
    assert!(fault(|f| _ = f.define(Kind::Float, |dst| I::NewList { dst, ty: INTS })).contains("found [Float]"));
    let unwritten = fault(|f| {
        let src = f.reg(Kind::Int);
        f.define(Kind::Int, |dst| I::Move { dst, src });
    });
    assert!(unwritten.contains("r0 may be read before it is written") && unwritten.contains("r1 = move r0"));
}
