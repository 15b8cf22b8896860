//! Draws series against time, as SVG that needs no script.
//!
//! Shapes go in an inner picture that stretches to any width. Text is placed around it by percentages, so that it keeps its size.

use std::fmt::{self, Write};

use super::axis::{Measure, Scale};
use super::columns::{COLUMNS, Column, Columns};
use super::markup::Text;
use crate::report::words::duration;

/// Units of the inner picture from top to bottom.
const HEIGHT: i32 = 200;
/// How many colours the style sheet has for series.
pub const COLOURS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The mean, in a band from the lowest to the highest.
    Line,
    Dashed,
    /// On top of the stacked layers before it.
    Stacked,
}

pub struct Layer {
    pub name: String,
    pub colour: usize,
    pub style: Style,
    pub columns: Columns,
}

pub struct Chart {
    pub title: &'static str,
    pub measure: Measure,
    pub layers: Vec<Layer>,
    /// Keeps a few huge durations from flattening the rest.
    pub ceiling: Option<f64>,
    pub tall: bool,
    pub note: String,
}

impl Chart {
    pub fn new(title: &'static str, measure: Measure, mut layers: Vec<Layer>) -> Self {
        layers.retain(|layer| layer.columns.present().next().is_some());
        Self { title, measure, layers, ceiling: None, tall: false, note: String::new() }
    }

    /// `behind` and `in_front` are markup placed by percentages.
    pub fn write(&self, page: &mut String, behind: &str, in_front: &str) -> fmt::Result {
        let stacks = self.stacks();
        let tops = stacks.iter().flat_map(|(_, tops)| tops.iter().flatten().copied());
        let lines = self.layers.iter().filter(|layer| layer.style != Style::Stacked);
        let highest = lines.filter_map(|layer| layer.columns.highest()).chain(tops).fold(f64::MIN, f64::max);
        let scale = self.scale(highest);

        write!(page, "<figure><figcaption><h3>{}</h3>", self.title)?;
        for layer in self.layers.iter().filter(|layer| !layer.name.is_empty()) {
            let dashed = if layer.style == Style::Dashed { " dashed" } else { "" };
            write!(page, "<span class=\"key c{}{dashed}\">{}</span>", layer.colour % COLOURS, Text(&layer.name))?;
        }
        let size = if self.tall { " tall" } else { "" };
        write!(
            page,
            "</figcaption><svg class=\"plot{size}\" role=\"img\" aria-label=\"{} over time\">{behind}",
            self.title
        )?;
        for &tick in &scale.ticks {
            let y = format!("{:.1}%", scale.depth(tick) * 100.0);
            write!(page, "<line class=\"grid\" x2=\"100%\" y1=\"{y}\" y2=\"{y}\"/>")?;
            write!(page, "<text class=\"y\" x=\"-6\" y=\"{y}\">{}</text>", self.measure.label(tick, scale.top))?;
        }
        write!(page, "<svg viewBox=\"0 0 {COLUMNS} {HEIGHT}\" preserveAspectRatio=\"none\">")?;
        let y = |value: f64| (scale.depth(value) * f64::from(HEIGHT)).round() as i32;
        for (layer, tops) in stacks.iter().rev() {
            draw(page, "area", layer, |column| tops[column].map_or(HEIGHT, y), Some(&|_| HEIGHT))?;
        }
        for layer in self.layers.iter().rev().filter(|layer| layer.style != Style::Stacked) {
            let at =
                |index: usize, value: fn(Column) -> f64| layer.columns.as_slice()[index].map(value).map_or(HEIGHT, y);
            if layer.style == Style::Line {
                draw(
                    page,
                    "band",
                    layer,
                    |index| at(index, |column| column.high),
                    Some(&|index| at(index, |column| column.low)),
                )?;
            }
            let class = if layer.style == Style::Line { "line" } else { "line dashed" };
            draw(page, class, layer, |index| at(index, Column::mean), None)?;
        }
        write!(page, "</svg>{in_front}</svg>")?;
        let mut note = self.note.clone();
        if highest > scale.top && self.ceiling.is_some() && stacks.is_empty() {
            write!(note, " Peaks of up to {} are off the scale.", duration(highest))?;
        }
        if !note.is_empty() {
            write!(page, "<p class=\"note\">{}</p>", Text(note))?;
        }
        page.write_str("</figure>\n")
    }

    /// Each stacked layer with the height of its top edge in every column.
    fn stacks(&self) -> Vec<(&Layer, Vec<Option<f64>>)> {
        let mut sums = vec![0.0; COLUMNS];
        let stacked = self.layers.iter().filter(|layer| layer.style == Style::Stacked);
        let add = |(sum, column): (&mut f64, &Option<Column>)| {
            *sum += column.as_ref()?.mean();
            Some(*sum)
        };
        stacked.map(|layer| (layer, sums.iter_mut().zip(layer.columns.as_slice()).map(add).collect())).collect()
    }

    fn scale(&self, highest: f64) -> Scale {
        Scale::covering(match self.measure {
            Measure::Ratio => 0.0..=1.0,
            // Zero means nothing here, but a narrow scale would make a sensor's noise look like a trend.
            Measure::Celsius => {
                let lowest = self.layers.iter().filter_map(|layer| layer.columns.lowest()).fold(highest, f64::min);
                lowest..=highest.max(lowest + 10.0) + 1.0
            }
            _ => 0.0..=self.ceiling.map_or(highest, |ceiling| ceiling.min(highest)) * 1.08,
        })
    }
}

/// A stepped outline along `top` wherever the layer has data, closed along `bottom` if there is one.
fn draw(
    page: &mut String,
    class: &str,
    layer: &Layer,
    top: impl Fn(usize) -> i32,
    bottom: Option<&dyn Fn(usize) -> i32>,
) -> fmt::Result {
    write!(page, "<path class=\"{class} c{}\" d=\"", layer.colour % COLOURS)?;
    for run in layer.columns.runs() {
        let mut y = top(run.start);
        write!(page, "M{} {y}", run.start)?;
        steps(page, &mut y, 1, &run.clone().map(&top).collect::<Vec<_>>())?;
        if let Some(bottom) = bottom {
            steps(page, &mut y, -1, &run.rev().map(bottom).collect::<Vec<_>>())?;
            page.write_char('z')?;
        }
    }
    page.write_str("\"/>")
}

fn steps(page: &mut String, y: &mut i32, direction: isize, heights: &[i32]) -> fmt::Result {
    for level in heights.chunk_by(|a, b| a == b) {
        if level[0] != *y {
            write!(page, "v{}", level[0] - *y)?;
        }
        write!(page, "h{}", level.len() as isize * direction)?;
        *y = level[0];
    }
    Ok(())
}
