//! From the latest readings of a board, by feed or by RPMsg, to what a log of them would hold.

use super::TiLog;
use crate::model::units::{Margin, PerSecond, Ratio, Seconds};
use crate::model::{Quantity, Time, quantities as q};
use crate::ti::capacity::Capacity;
use crate::ti::console::{ConsoleRecord, DdrDirection, NodeName, Timing, frame_rate};
use crate::ti::publish::{DRIVER, ENGINE};
use crate::ti::{Soc, TiCore};
use crate::timeline::Current;

impl TiLog {
    pub fn of_readings(current: &Current, now: Time) -> Self {
        let mut log = Self::default();
        let devices = each(current, now, &q::DEVICE_INFO).filter(|([_, _, driver, _], _)| *driver == DRIVER);
        for ([device, ..], _) in devices {
            let load = current.value(q::DEVICE_UTILIZATION.of([device, ENGINE]).key(), now).map(Ratio);
            let Some(core) = TiCore::from_name(device) else {
                log.add(load.map(|load| ConsoleRecord::Hwa { name: device.into(), load, pixels: PerSecond(0.0) }));
                continue;
            };
            log.add(load.map(|total| ConsoleRecord::Load { core, total, interrupts: None }));
            let rate = |quantity: &'static Quantity<PerSecond, 1>| {
                current.value(quantity.of([device]).key(), now).map(PerSecond)
            };
            let capacity = Capacity {
                frame_rate: rate(&q::TI_FRAME_RATE),
                max_rate: rate(&q::TI_FRAME_RATE_MAX),
                headroom: current.value(q::TI_HEADROOM.of([device]).key(), now).map(Margin),
                peak: rate(&q::TI_PEAK_OPERATIONS),
                delivered: rate(&q::TI_DELIVERED_OPERATIONS),
                attainable: rate(&q::TI_ATTAINABLE_OPERATIONS),
            };
            log.measured.insert(core, capacity);
        }
        for (labels @ [graph, node, device], mean) in each(current, now, &q::TI_NODE_MEAN) {
            let seconds = |quantity: &'static Quantity<Seconds, 3>| {
                Seconds(current.value(quantity.of(labels).key(), now).unwrap_or(mean))
            };
            let executions = current.value(q::TI_NODE_EXECUTIONS.of(labels).key(), now).unwrap_or_default() as u64;
            let timing = Timing {
                mean: Seconds(mean),
                min: seconds(&q::TI_NODE_MIN),
                max: seconds(&q::TI_NODE_MAX),
                executions,
            };
            let name = NodeName { graph: graph.into(), node: node.into(), target: device.into() };
            log.add(Some(ConsoleRecord::Node { name, timing }));
        }
        for direction in DdrDirection::ALL {
            let mean = current.value(q::TI_DDR_RATE.of([direction.name()]).key(), now).map(PerSecond);
            log.add(mean.map(|mean| ConsoleRecord::Ddr { direction, mean, peak: None }));
        }
        let of_nodes = || each(current, now, &q::TI_FRAME_RATE).map(|(_, rate)| rate).reduce(f64::max).map(PerSecond);
        let rate = frame_rate(each(current, now, &q::TI_POINT_RATE).map(|([name], rate)| (name, PerSecond(rate))));
        log.add(rate.or_else(of_nodes).map(|rate| ConsoleRecord::PointRate { name: String::new(), rate }));
        log.soc = each(current, now, &q::TI_SOC).find_map(|([name], _)| Soc::from_name(name));
        log
    }
}

fn each<'a, U, const N: usize>(
    current: &'a Current,
    now: Time,
    quantity: &'static Quantity<U, N>,
) -> impl Iterator<Item = ([&'a str; N], f64)> {
    current.values(&quantity.definition, now).filter_map(|(key, value)| Some((key.labels_as(quantity)?, value)))
}
