//! Draws series against time, as SVG that needs no script.
//!
//! Shapes go in an inner picture that stretches to any width. Text is placed around it by percentages, so that it keeps its size.

use maud::{Markup, html};

use super::axis::{AxisUnit, Scale};
use super::columns::{COLUMNS, Column, Columns};
use crate::report::words::duration;

/// Units of the inner picture from top to bottom.
const HEIGHT: i32 = 200;
/// How many colours the style sheet has for series.
pub const COLOURS: usize = 7;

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
    pub measure: AxisUnit,
    pub layers: Vec<Layer>,
    /// Keeps a few huge durations from flattening the rest.
    pub ceiling: Option<f64>,
    pub tall: bool,
    pub note: String,
}

impl Chart {
    pub fn new(title: &'static str, measure: AxisUnit, mut layers: Vec<Layer>) -> Self {
        layers.retain(|layer| layer.columns.present().next().is_some());
        Self { title, measure, layers, ceiling: None, tall: false, note: String::new() }
    }

    /// `behind` and `in_front` are placed by percentages.
    pub fn figure(&self, behind: &Markup, in_front: &Markup) -> Markup {
        let stacks = self.stacks();
        let tops = stacks.iter().flat_map(|(_, tops)| tops.iter().flatten().copied());
        let lines = self.layers.iter().filter(|layer| layer.style != Style::Stacked);
        let highest = lines.clone().filter_map(|layer| layer.columns.highest()).chain(tops).fold(f64::MIN, f64::max);
        let scale = self.scale(highest);
        let mut note = self.note.clone();
        if highest > scale.top && self.ceiling.is_some() && stacks.is_empty() {
            note += &format!(" Peaks of up to {} are off the scale.", duration(highest));
        }
        let y = |value: f64| (scale.depth(value) * f64::from(HEIGHT)).round() as i32;
        html! {
            figure {
                figcaption {
                    h3 { (self.title) }
                    @for layer in self.layers.iter().filter(|layer| !layer.name.is_empty()) {
                        span.key.(layer.class()).dashed[layer.style == Style::Dashed] { (layer.name) }
                    }
                }
                svg.plot.tall[self.tall] role="img" aria-label={ (self.title) " over time" } {
                    (behind)
                    @for &tick in &scale.ticks {
                        @let y = format!("{:.1}%", scale.depth(tick) * 100.0);
                        line.grid x2="100%" y1=(y) y2=(y) {}
                        text.y x="-6" y=(y) { (self.measure.label(tick, scale.top)) }
                    }
                    svg viewBox={ "0 0 " (COLUMNS) " " (HEIGHT) } preserveAspectRatio="none" {
                        @for (layer, tops) in stacks.iter().rev() {
                            @let top = |column: usize| tops[column].map_or(HEIGHT, y);
                            path.area.(layer.class()) d=(layer.outline(top, Some(&|_| HEIGHT))) {}
                        }
                        @for layer in lines.rev() { (layer.line(y)) }
                    }
                    (in_front)
                }
                @if !note.is_empty() { p.note { (note) } }
            }
        }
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
            AxisUnit::Ratio => 0.0..=1.0,
            // Zero means nothing here, but a narrow scale would make a sensor's noise look like a trend.
            AxisUnit::Celsius => {
                let lowest = self.layers.iter().filter_map(|layer| layer.columns.lowest()).fold(highest, f64::min);
                lowest..=highest.max(lowest + 10.0) + 1.0
            }
            _ => 0.0..=self.ceiling.map_or(highest, |ceiling| ceiling.min(highest)) * 1.08,
        })
    }
}

impl Layer {
    fn class(&self) -> String {
        format!("c{}", self.colour % COLOURS)
    }

    fn line(&self, y: impl Fn(f64) -> i32) -> Markup {
        let y = &y;
        let edge = |value: fn(Column) -> f64| move |at: usize| self.columns.as_slice()[at].map(value).map_or(HEIGHT, y);
        let (high, low) = (edge(|column| column.high), edge(|column| column.low));
        html! {
            @if self.style == Style::Line { path.band.(self.class()) d=(self.outline(high, Some(&low))) {} }
            path.line.dashed[self.style == Style::Dashed].(self.class()) d=(self.outline(edge(Column::mean), None)) {}
        }
    }

    /// A stepped path along `top` wherever there is data, closed along `bottom` if there is one.
    fn outline(&self, top: impl Fn(usize) -> i32, bottom: Option<&dyn Fn(usize) -> i32>) -> String {
        let mut path = String::new();
        for run in self.columns.runs() {
            let mut y = top(run.start);
            path += &format!("M{} {y}", run.start);
            steps(&mut path, &mut y, 1, &run.clone().map(&top).collect::<Vec<_>>());
            if let Some(bottom) = bottom {
                steps(&mut path, &mut y, -1, &run.rev().map(bottom).collect::<Vec<_>>());
                path.push('z');
            }
        }
        path
    }
}

fn steps(path: &mut String, y: &mut i32, direction: isize, heights: &[i32]) {
    for level in heights.chunk_by(|a, b| a == b) {
        path.extend((level[0] != *y).then(|| format!("v{}", level[0] - *y)));
        *path += &format!("h{}", level.len() as isize * direction);
        *y = level[0];
    }
}
