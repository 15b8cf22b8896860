//! Numbers as people say them.

/// Three significant digits below 10, and whole numbers from 100.
fn rounded(value: f64) -> String {
    let decimals = if value.abs() >= 99.95 {
        0
    } else if value.abs() >= 9.995 {
        1
    } else {
        2
    };
    format!("{value:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    match seconds.abs() {
        0.9995.. => format!("{} s", rounded(seconds)),
        0.000_999_5.. => format!("{} ms", rounded(seconds * 1e3)),
        _ => format!("{} µs", rounded(seconds * 1e6)),
    }
}

/// A moment in a run.
pub fn moment(seconds: f64) -> String {
    if seconds < 120.0 {
        format!("{seconds:.1} s")
    } else {
        format!("{} min {} s", seconds as u64 / 60, seconds as u64 % 60)
    }
}

pub fn frequency(hertz: f64) -> String {
    if hertz >= 1e9 { format!("{:.2} GHz", hertz / 1e9) } else { format!("{:.0} MHz", hertz / 1e6) }
}

pub fn percent(share: f64) -> String {
    format!("{} %", (share * 100.0).round() as i64)
}

pub fn count(value: f64) -> String {
    match value {
        1e9.. => format!("{} billion", rounded(value / 1e9)),
        1e6.. => format!("{} million", rounded(value / 1e6)),
        _ if value >= 100.0 || (value - value.round()).abs() < 0.05 => format!("{value:.0}"),
        _ => format!("{value:.1}"),
    }
}

pub fn bytes(value: f64) -> String {
    let scaled = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|&(size, _)| value >= size);
    scaled.map_or(format!("{value:.0} B"), |(size, unit)| format!("{} {unit}", rounded(value / size)))
}

/// `a`, `a and b`, `a, b and c`.
pub fn list<S: AsRef<str>>(items: &[S]) -> String {
    joined(items, "and")
}

/// For after a negation.
pub fn alternatives<S: AsRef<str>>(items: &[S]) -> String {
    joined(items, "or")
}

fn joined<S: AsRef<str>>(items: &[S], conjunction: &str) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

#[cfg(test)]
mod tests {
    use super::{duration, list};

    #[test]
    fn rounding_never_shows_a_thousand_of_a_unit() {
        let shown = [0.000_004_2, 0.000_999_7, 0.065, 0.099_99, 0.999_7, 12.0].map(duration);
        assert_eq!(shown, ["4.20 µs", "1.00 ms", "65.0 ms", "100 ms", "1.00 s", "12.0 s"]);
        assert_eq!([list(&["a"]), list(&["a", "b", "c"])], ["a", "a, b and c"]);
    }
}
