//! The entry point for expressions, with literals and conversions.

use aner_bytecode::{Constant, Instruction, Kind, Reg};
use smallvec::smallvec;

use super::assembler::Regs;
use super::emitter::Emitter;
use super::{Lowered, Stop};
use crate::hir::{Conversion, Expr, ExprKind};
use crate::library::Support;
use crate::types::{Head, Ty};

impl Emitter<'_> {
    /// The registers may be a `var`'s own: pass them through `stable` to keep them across other code.
    pub fn lower(&mut self, expr: &Expr) -> Lowered<Regs> {
        if let Some(value) = self.evaluated.get(&std::ptr::from_ref(expr)) {
            return Ok(value.clone());
        }
        let outer = std::mem::replace(&mut self.code.span, expr.span);
        let regs = match self.fused_expression(expr)? {
            Some(regs) => regs,
            None => self.lower_kind(expr)?,
        };
        if expr.ty == Ty::NEVER {
            self.code.unreachable();
        }
        self.code.span = outer;
        Ok(regs)
    }

    /// Lowers operands in order. Each keeps the value that it had when it was evaluated.
    pub fn operands<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr>) -> Lowered<Vec<Regs>> {
        let mut values: Vec<Regs> = Vec::new();
        let mut stable_count = 0;
        for operand in operands {
            let cannot_assign = |kind: &ExprKind| !matches!(kind, ExprKind::Assign { .. });
            if stable_count < values.len() && !operand.is_small_and_all(&mut 64, &cannot_assign) {
                for value in &mut values[stable_count..] {
                    *value = self.code.stable(value);
                }
                stable_count = values.len();
            }
            values.push(self.lower(operand)?);
        }
        Ok(values)
    }

    /// The words of several operands, one after another.
    pub fn joined_operands<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr>) -> Lowered<Regs> {
        Ok(self.operands(operands)?.into_iter().flatten().collect())
    }

    fn lower_kind(&mut self, expr: &Expr) -> Lowered<Regs> {
        use ExprKind::*;
        let ty = expr.ty;
        Ok(match &expr.kind {
            Error => return Err(Stop),
            Int(value) => smallvec![self.code.int(*value)],
            Float(value) => smallvec![self.code.constant(Kind::Float, value.to_bits())],
            String(text) => smallvec![self.string(text.clone())],
            Zero => {
                let words = self.words(ty)?;
                self.code.zeros(&words)
            }
            Default { default, type_arguments } => self.default_value(*default, type_arguments, ty)?,
            Tuple(elements) => self.joined_operands(elements)?,
            List(elements) => self.list(elements, ty)?,
            Map(parts) => self.map(parts, ty)?,
            Comprehension { clauses, element } => self.comprehension(clauses, element, ty)?,
            Range { start, end, inclusive } => {
                let mut words = self.joined_operands([&**start, end])?;
                words.extend([self.code.int(1), self.code.int((*inclusive).into())]);
                words
            }
            Closure(closure) => smallvec![self.closure(closure)?],
            TupleElement(tuple, index) => {
                let words = self.lower(tuple)?;
                self.tuple_parts(tuple.ty, &words)?.swap_remove(*index).1
            }
            Local(_)
            | Variable { .. }
            | Field(..)
            | ListElement { .. }
            | MapEntry { .. }
            | TensorElement { .. }
            | TensorIndex { .. } => {
                let operands = self.operands(expr.children())?;
                self.read(expr, &operands)?
            }
            Assign { target, value } => {
                let operands = self.operands([&**value].into_iter().chain(target.children()))?;
                self.code.span = target.span;
                self.write(target, &operands[1..], &operands[0])?;
                Regs::new()
            }
            Convert(conversion, value) => {
                let words = self.lower(value)?;
                self.convert(conversion, words, value.ty, ty)?
            }
            Intrinsic(intrinsic, operands) => {
                let words = self.joined_operands(operands)?;
                self.intrinsic(*intrinsic, &words)
            }
            Compare(comparison, left, right) => {
                let operands = self.operands([&**left, right])?;
                smallvec![self.compare(*comparison, left.ty, &operands[0], &operands[1])?]
            }
            ShortCircuit { stop_at, left, right } => smallvec![self.short_circuit(*stop_at, left, right)?],
            Call { callee, arguments } => self.call(callee, arguments, ty)?,
            CheckShape(value, rule) => {
                let words = self.lower(value)?;
                self.check_shape(rule, value.ty, &words)?;
                words
            }
            Block { statements, value } => {
                self.statements(statements)?;
                value.as_ref().map_or(Ok(Regs::new()), |value| self.lower(value))?
            }
            Let(pattern, value) => {
                let words = self.lower(value)?;
                self.destructure(pattern, value.ty, &words)?;
                Regs::new()
            }
            If { condition, then, otherwise } => self.if_else(condition, then, otherwise, ty)?,
            Match { subject, arms } => self.match_arms(subject, arms, ty)?,
            Try { body, error, handler } => self.try_catch(body, *error, handler, ty)?,
            NoGrad(body) => self.no_grad(body)?,
            While { condition, body } => self.while_loop(condition, body).map(|()| Regs::new())?,
            For(iteration, body) => self.for_loop(iteration, body).map(|()| Regs::new())?,
            Break | Continue => self.leave_pass(matches!(expr.kind, Break)).map(|()| Regs::new())?,
            Return(value) => self.return_value(value).map(|()| Regs::new())?,
            Import(module) => self.import(*module).map(|()| Regs::new())?,
        })
    }

    pub fn load_constant(&mut self, constant: Constant) -> Reg {
        let constant = self.lowering.constant(constant);
        self.code.define(Kind::Object, |dst| Instruction::LoadConstant { dst, constant })
    }

    pub fn string(&mut self, text: std::rc::Rc<str>) -> Reg {
        self.load_constant(Constant::String(text))
    }

    pub fn empty_list(&mut self, ty: Ty) -> Lowered<Reg> {
        let ty = self.descriptor(ty)?;
        Ok(self.code.define(Kind::Object, |dst| Instruction::NewList { dst, ty }))
    }

    pub fn push(&mut self, list: Reg, element: &Expr) -> Lowered<()> {
        let (words, packed) = (self.lower(element)?[..].into(), self.is_packed(element.ty));
        self.code.emit(Instruction::ListPush { list, words, packed });
        Ok(())
    }

    fn list(&mut self, elements: &[Expr], ty: Ty) -> Lowered<Regs> {
        let list = self.empty_list(ty)?;
        for element in elements {
            self.push(list, element)?;
        }
        Ok(smallvec![list])
    }

    fn map(&mut self, parts: &[Expr], ty: Ty) -> Lowered<Regs> {
        let types = self.checker.types.arguments(ty);
        let map = self.call_support(Support::MapNew, &types, &[])?;
        for entry in parts.chunks(2) {
            let entry = self.joined_operands(entry)?;
            self.call_support(Support::MapStore, &types, &[&map, &entry])?;
        }
        Ok(map)
    }

    /// Splits a tuple's words among its elements.
    pub fn tuple_parts(&mut self, tuple: Ty, mut words: &[Reg]) -> Lowered<Vec<(Ty, Regs)>> {
        let elements = self.checker.types.arguments(tuple);
        let split = |ty| {
            let (part, rest) = words.split_at(self.words(ty)?.len());
            words = rest;
            Ok((ty, part.into()))
        };
        elements.into_iter().map(split).collect()
    }

    fn convert(&mut self, conversion: &Conversion, mut words: Regs, from: Ty, to: Ty) -> Lowered<Regs> {
        let src = words.first().copied().unwrap_or(Reg(0));
        Ok(match conversion {
            Conversion::Unreachable => self.registers_for(to)?,
            Conversion::SameBits => words,
            Conversion::IntToFloat => {
                smallvec![self.code.define(Kind::Float, |dst| Instruction::IntToFloat { dst, src })]
            }
            Conversion::FloatToInt => {
                smallvec![self.code.define(Kind::Int, |dst| Instruction::FloatToInt { dst, src })]
            }
            Conversion::Address => smallvec![self.bits(src)],
            Conversion::Optional => {
                words.insert(0, self.code.int(1));
                words
            }
            Conversion::Widen => match (self.concrete(from), self.concrete(to)) {
                (from, to) if from == to => words,
                (Ty::INT, Ty::FLOAT) => self.convert(&Conversion::IntToFloat, words, from, to)?,
                (_, optional) => {
                    let inner = self.checker.types.argument(optional, 0);
                    let words = self.convert(conversion, words, from, inner)?;
                    self.convert(&Conversion::Optional, words, inner, optional)?
                }
            },
            Conversion::Interface(methods) => {
                let table = self.method_table(methods, from, to)?;
                smallvec![src, self.code.int(table.into())]
            }
            Conversion::Ints if self.code.kind(src) == Kind::Int => smallvec![src, self.code.constant(Kind::Object, 0)],
            Conversion::Ints => smallvec![self.code.int(0), src],
            Conversion::Tagged => {
                let mut tagged: Regs = match self.checker.types.head(from) {
                    Head::Bool => smallvec![self.code.int(0), src],
                    Head::Int => smallvec![self.code.int(1), src],
                    Head::Float => smallvec![self.code.int(2), self.bits(src)],
                    Head::Tensor => smallvec![self.code.int(0), self.code.int(0), src],
                    _ => words,
                };
                if tagged.len() < self.words(to)?.len() {
                    tagged.push(self.code.constant(Kind::Tensor, 0));
                }
                tagged
            }
        })
    }

    fn bits(&mut self, src: Reg) -> Reg {
        self.code.define(Kind::Int, |dst| Instruction::Bits { dst, src })
    }
}
