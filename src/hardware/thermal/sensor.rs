//! A temperature sensor and its trip points.

use crate::model::quantities::{SENSOR_COMPONENT, TEMPERATURE, TEMPERATURE_HEADROOM, TEMPERATURE_TRIP};
use crate::model::units::{Celsius, Present};
use crate::model::{Readings, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripKind {
    Active,
    Passive,
    Hot,
    Critical,
}

impl TripKind {
    const NAMED: [(Self, &str); 4] =
        [(Self::Active, "active"), (Self::Passive, "passive"), (Self::Hot, "hot"), (Self::Critical, "critical")];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(_, own)| *own == name).map(|(kind, _)| kind)
    }
}

/// No machine is meant to slow or stop in a warm room.
const ROOM: Celsius = Celsius(35.0);

#[derive(Clone, Copy, Debug)]
pub struct Trip {
    pub kind: TripKind,
    pub at: Celsius,
    pub slows_or_stops: bool,
}

impl Trip {
    /// `None` for a trip that is not set, which drivers write as zero, far below it, or far above any chip's range.
    pub fn new(kind: TripKind, degrees: f64) -> Option<Self> {
        let at = Celsius::sensed(degrees).filter(|at| at.0 > 0.0)?;
        Some(Self { kind, at, slows_or_stops: kind != TripKind::Active })
    }

    /// For an ACPI zone: whether the firmware made this trip up.
    pub fn is_dummy(&self) -> bool {
        self.slows_or_stops && self.at < ROOM
    }

    /// The same for the whole zone, whose temperature is then a constant just below its trips.
    pub fn is_of_dummy_zone(&self) -> bool {
        self.kind == TripKind::Critical && self.is_dummy()
    }
}

/// The signals of one temperature sensor.
pub struct Sensor {
    temperature: Signal<Celsius>,
    headroom: Option<(Signal<Celsius>, Celsius)>,
    trips: Vec<(Signal<Celsius>, Celsius)>,
    components: Vec<Signal<Present>>,
}

impl Sensor {
    pub fn new(sensor: &str, name: &str, components: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let components = components.into_iter().map(|component| SENSOR_COMPONENT.of([sensor, component.as_ref()]));
        let temperature = TEMPERATURE.of([sensor, name]);
        Self { temperature, headroom: None, trips: Vec::new(), components: components.collect() }
    }

    pub fn set_trips(&mut self, trips: &[Trip]) {
        let Some([sensor, name]) = self.temperature.key().labels_as(&TEMPERATURE) else { return };
        let lowest = |wanted: &dyn Fn(&Trip) -> bool| {
            trips.iter().filter(|trip| wanted(trip)).map(|trip| trip.at.0).reduce(f64::min).map(Celsius)
        };
        self.headroom = lowest(&|trip| trip.slows_or_stops).map(|at| (TEMPERATURE_HEADROOM.of([sensor, name]), at));
        let of_kind =
            |(kind, label)| Some((TEMPERATURE_TRIP.of([sensor, name, label]), lowest(&|trip| trip.kind == kind)?));
        self.trips = TripKind::NAMED.into_iter().filter_map(of_kind).collect();
    }

    /// Without a temperature, nothing of the sensor is put.
    pub fn put(&self, out: &mut Readings, temperature: Option<Celsius>) {
        let Some(temperature) = temperature else { return };
        out.put(&self.temperature, temperature);
        if let Some((signal, trip)) = &self.headroom {
            out.put(signal, Celsius(((trip.0 - temperature.0) * 1e3).round() / 1e3));
        }
        self.trips.iter().for_each(|(signal, at)| out.put(signal, *at));
        self.components.iter().for_each(|signal| out.put(signal, Present));
    }
}
