//! Lists, maps, strings and records, through the interface that the library uses.

use aner_bytecode::TypeId;
use aner_vm::{Error, JitMode, List, Map, Owned, Record, Str, Ty, live_blocks};

use crate::assembler::{INTS, LINK, NAMES, program, vm};

fn ty(id: TypeId) -> Ty {
    vm(&program(), JitMode::Off).0.ty(id)
}

#[test]
fn a_list_grows_shrinks_and_refuses_what_cannot_fit() -> Result<(), Error> {
    let list = List::collect(ty(INTS), 0..100i64)?;
    list.extend_from(&list, 98..100)?;
    list.insert(1, -1i64)?;
    assert_eq!(list.remove(0).get::<i64>(), 0);
    let numbers: Vec<i64> = list.to_vec();
    assert_eq!((&numbers[..2], &numbers[99..]), (&[-1, 1][..], &[99, 98, 99][..]));
    assert_eq!(list.repeat(3)?.to_vec::<i64>(), numbers.repeat(3));
    assert!(list.repeat(1 << 55).is_err());
    assert_eq!(
        list.position(-103).expect_err("out of range").to_string(),
        "index -103 is out of range for a list of 102 elements"
    );
    Ok(())
}

#[test]
fn a_map_keeps_its_order_through_removals() -> Result<(), Error> {
    let (map, key) = (Map::new(ty(NAMES)), |number: i64| Owned::new(Ty::INT, number << 32));
    (0..1000).try_for_each(|number| map.insert(key(number).value(), format!("n{number}")))?;
    (0..1000).filter(|number| number % 400 != 7).for_each(|number| assert!(map.remove(key(number).value()).is_some()));
    map.insert(key(0).value(), "again")?;
    map.insert(key(7).value(), "first")?;
    let values: Vec<String> = map.copy()?.iter().map(|(_, value)| value.get::<&str>().into()).collect();
    assert_eq!(values, ["first", "n407", "n807", "again"]);
    drop(map);
    assert_eq!(live_blocks(), 0);
    Ok(())
}

#[test]
fn appending_shares_a_buffer_and_leaves_earlier_strings_alone() -> Result<(), Error> {
    let mut versions = vec![Str::new("")];
    for index in 0..1000 {
        versions.push(versions[index].concat(&Str::new("aé"))?);
    }
    assert_eq!(versions[999].as_ptr(), versions[1000].as_ptr());
    let branch = versions[999].concat(&Str::new("😀!"))?;
    assert!(versions.iter().enumerate().all(|(count, text)| text.as_str() == "aé".repeat(count)));
    let found: Result<Vec<_>, _> = [-2, 1, 1000, 999, -1].map(|index| branch.character(index)).into_iter().collect();
    assert_eq!(found?.iter().map(Str::as_str).collect::<String>(), "😀éaé!");
    Ok(())
}

#[test]
fn a_long_chain_is_freed_without_recursion() -> Result<(), Error> {
    let (link, mut head) = (ty(LINK), None);
    for _ in 0..2_000_000 {
        head = Some(Record::new(link, |field| Ok::<_, Error>(Owned::new(field.ty, head.take())))?);
    }
    assert_eq!(live_blocks(), 2_000_000);
    drop(head);
    assert_eq!(live_blocks(), 0);
    Ok(())
}
