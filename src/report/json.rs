//! The report as JSON. This is a contract: fields may be added, never changed.

use serde_json::{Value, json};

use super::{advice, evidence, sentences};
use crate::explain::{Cause, Finding, Hitch, Report, Slowdown, ThrottleSummary};

pub fn render(report: &Report) -> String {
    let finding = |finding: &Finding, unit| {
        json!({
            "cause": finding.cause,
            "component": finding.component,
            "kernel": finding.kernel(),
            "part": evidence::parts(finding),
            "seconds": finding.seconds,
            "evidence": evidence::sentences(finding, unit),
            "advice": advice(report, finding.cause),
        })
    };
    let slowdown = |slowdown: &Slowdown| {
        let mut fields = json!(slowdown);
        fields["causes"] = slowdown.causes.iter().map(|each| finding(each, evidence::unit(slowdown))).collect();
        fields
    };
    let hitch = |hitch: &Hitch| {
        let mut fields = json!(hitch);
        fields["causes"] = hitch.causes.iter().map(|each| finding(each, "frame")).collect();
        fields
    };
    let throttle = |throttle: &ThrottleSummary| {
        let mut fields = json!(throttle);
        fields["evidence"] = evidence::of_throttle(throttle).into();
        fields["advice"] = advice(report, Cause::Throttle(throttle.reason)).into();
        fields
    };
    let whole = json!({
        "version": 1,
        "app": report.app,
        "namespace": report.owner.namespace,
        "pod": report.owner.pod,
        "container": report.owner.container,
        "hpc_job": report.owner.hpc_job,
        "started_at": report.started_at.map(|date| humantime::format_rfc3339_millis(date).to_string()),
        "simulated": report.simulated,
        "frames": report.frames,
        "kernels": report.kernels,
        "transfers": report.transfers,
        "slowdowns": report.slowdowns.iter().map(slowdown).collect::<Value>(),
        "hitches": report.hitches.iter().map(hitch).collect::<Value>(),
        "throttles": report.throttles.iter().map(throttle).collect::<Value>(),
        "activity": report.activity,
        "unreadable": evidence::missing(&report.unreadable),
        "lost_records": report.lost_records,
        "notes": sentences::notes(report),
    });
    format!("{whole:#}\n")
}
