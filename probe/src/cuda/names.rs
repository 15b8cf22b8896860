//! A kernel's symbol as a name that can be read, and that no other kernel has.

use std::collections::BTreeMap;
use std::fmt::Write;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A longer name loses its namespaces and lambdas, is cut if need be, and ends in a hash instead.
const LONGEST: usize = 100;
/// Substitutions can make a short symbol's text grow without bound.
const MOST_DEMANGLED_BYTES: usize = 32 << 10;
/// PyTorch's nested lambdas need more than the library's defaults.
const DEEPEST: u32 = 192;
/// As many as there can be names.
const MOST_KNOWN: usize = 2048;

/// FNV-1a, since a name must be the same in every release.
pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    std::hash::Hasher::write(&mut hasher, bytes);
    std::hash::Hasher::finish(&hasher)
}

fn tagged(name: &str, hash: u64) -> String {
    format!("{name}~{:06x}", (hash ^ hash >> 24 ^ hash >> 48) & 0xff_ffff)
}

/// Without its return type and parameters.
pub fn readable(symbol: &[u8]) -> String {
    let Some(whole) = demangle(symbol) else { return String::from_utf8_lossy(symbol).into_owned() };
    let whole = whole.replace("(anonymous namespace)::", "").replace(" >", ">");
    if whole.len() <= LONGEST && !whole.contains('{') {
        return whole;
    }
    let short = without_namespaces(&without_lambdas(&whole));
    tagged(short[..short.floor_char_boundary(LONGEST)].trim_end(), hash(whole.as_bytes()))
}

fn demangle(symbol: &[u8]) -> Option<String> {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            (self.0.len() < MOST_DEMANGLED_BYTES).then(|| self.0.push_str(text)).ok_or(std::fmt::Error)
        }
    }
    // A plain name such as `f` would be read as a type.
    symbol.starts_with(b"_Z").then_some(())?;
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(DEEPEST)).ok()?;
    let (mut text, options) = (Bounded(String::new()), DemangleOptions::new().no_params().no_return_type());
    parsed.structured_demangle(&mut text, &options.recursion_limit(DEEPEST)).ok()?;
    Some(text.0)
}

/// Of `f(int)::{lambda()#1}::operator()() const::{lambda(float)#2}`, `f` says the most.
fn without_lambdas(name: &str) -> String {
    let mut depth = 0_usize;
    let outside = name.chars().filter(|character| {
        depth += usize::from("({".contains(*character));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(")}".contains(*character)));
        is_outside
    });
    let name = outside.collect::<String>().replace("::operator", "").replace(" const", "");
    name.split("::").fold(String::new(), |joined, part| {
        let continues = !joined.is_empty() && part.starts_with(|first: char| first.is_alphabetic() || first == '_');
        joined + if continues { "::" } else { "" } + part
    })
}

fn without_namespaces(name: &str) -> String {
    let mut parts: Vec<_> = name.split("::").collect();
    let last = parts.pop().unwrap_or_default();
    let unqualified = |part: &str| match part.trim_end_matches(|each: char| each.is_alphanumeric() || each == '_') {
        // A member of a template.
        kept if kept.len() == part.len() => format!("{part}::"),
        kept => kept.into(),
    };
    parts.into_iter().map(unqualified).collect::<String>() + last
}

/// By a name's hash, the hash of the symbol that had it first.
pub struct Names(BTreeMap<u64, u64>);

impl Names {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Overloads differ only in what a name leaves out. The first to be launched keeps the plain one.
    pub fn distinct(&mut self, name: String, symbol: u64) -> String {
        let key = hash(name.as_bytes());
        if self.0.len() < MOST_KNOWN {
            self.0.entry(key).or_insert(symbol);
        }
        if self.0.get(&key).is_none_or(|first| *first == symbol) { name } else { tagged(&name, symbol) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Names, readable};

    #[test]
    fn a_short_name_loses_only_its_signature() {
        for (symbol, name) in [
            ("_Z4spinPfi", "spin"),
            ("_ZN2ns5scaleIfLi3EEEvPT_", "ns::scale<float, 3>"),
            ("_ZN12_GLOBAL__N_16hiddenEv", "hidden"),
            ("triton_poi_fused_add_0", "triton_poi_fused_add_0"),
            ("f", "f"),
            ("_Z99cut", "_Z99cut"),
        ] {
            assert_eq!(readable(symbol.as_bytes()), name);
        }
    }

    #[test]
    fn kernels_that_differ_only_in_a_lambda_keep_its_function_and_stay_apart() {
        let gelu = |lambda: &str| {
            let symbol = format!(
                "_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_18GeluCUDAKernelImplERNS_18TensorIteratorBaseE\
                 NS0_8GeluTypeEENKUlvE0_clEvENKUlvE{lambda}_clEvEUlfE_St5arrayIPcLm2EEEEviT0_T1_"
            );
            readable(symbol.as_bytes())
        };
        assert!(gelu("0").starts_with("vectorized_elementwise_kernel<4, GeluCUDAKernelImpl, array<"), "{}", gelu("0"));
        assert_ne!(gelu("0"), gelu("1"));
    }

    #[test]
    fn overloads_stay_apart_and_keep_their_names() {
        let mut names = Names::new();
        let [first, second, first_again, second_again] =
            [1, 2, 1, 2].map(|symbol| names.distinct("add".into(), symbol));
        assert_eq!([&first, &second], ["add", "add~000002"]);
        assert_eq!((first, second), (first_again, second_again));
    }
}
