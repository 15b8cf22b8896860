//! A graph is timed whole, as a kernel named by the order in which graphs were first launched.

use std::collections::BTreeMap;

use super::driver::Handle;
use super::handles;
use crate::core::lock::Lock;
use crate::core::operations::{self, Subject};

/// A server may keep one for each batch size. They must leave names for its kernels.
const MOST_GRAPHS: usize = 256;
/// Past this many destroyed graphs, the program makes them as it goes, and a new one takes over the last one's name.
const RETIRED_NAMES: usize = 8;

struct Graphs {
    numbers: BTreeMap<Handle, usize>,
    retired: Vec<usize>,
}

static GRAPHS: Lock<Graphs> = Lock::new(Graphs { numbers: BTreeMap::new(), retired: Vec::new() });

/// No kernel's name begins with a bracket.
pub fn subject(graph: Handle) -> Option<Subject> {
    let number = GRAPHS.with(|Graphs { numbers, retired }| {
        numbers.get(&graph).copied().or_else(|| {
            let fresh = Some(numbers.len() + retired.len() + 1).filter(|fresh| *fresh <= MOST_GRAPHS);
            let number = fresh.filter(|_| retired.len() < RETIRED_NAMES).or_else(|| retired.pop())?;
            numbers.insert(graph, number);
            Some(number)
        })
    });
    operations::name_kernel(
        handles::key(graph),
        &number.map_or("(other graphs)".into(), |number| format!("(graph {number})")),
    )
}

pub fn forget(graph: Handle) {
    GRAPHS.with(|graphs| graphs.retired.extend(graphs.numbers.remove(&graph)));
    handles::forget_keys();
}
