//! From a request to its response.

use std::cell::{Cell, RefCell};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts as Request;
use hyper::{Method, StatusCode};

use super::batch::Batches;
use super::blocking_queue::BlockingQueue;
use super::config::{AuthResult, WebConfig};
use super::content::{BINARY, Content, HTML, JSON, TEXT};
use super::gzip::Gzip;
use super::incidents;
use super::landing;
use super::limits;
use super::live_report::{self, ReportFormat};
use super::negotiation;
use crate::exporter::Exporter;
use crate::limits::Limit;
use crate::metrics::Format;
use crate::metrics::process::Process;
use crate::model::Selector;
use crate::status::StatusReader;

type Response = hyper::Response<Full<Bytes>>;

const LANDING: &str = "/";
const HEALTHY: &str = "/-/healthy";
const READY: &str = "/-/ready";
const REPORT_PAGE: &str = "/report";
const REPORT_JSON: &str = "/report.json";
const REPORT_TEXT: &str = "/report.txt";
const STATUS: &str = "/status.json";
const INCIDENTS_PAGE: &str = "/incidents";
const INCIDENTS_JSON: &str = "/incidents.json";
const INCIDENT: &str = "/incidents/";

/// Where the metrics are served. It needs no escaping in a URL.
#[derive(Clone, Debug)]
pub struct TelemetryPath(String);

impl FromStr for TelemetryPath {
    type Err = &'static str;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        let plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c));
        if !plain || !path.starts_with('/') || path.contains("//") {
            Err("expected a path such as /metrics, of letters, digits and / - _ . ~")
        } else if [HEALTHY, READY, REPORT_PAGE, REPORT_JSON].contains(&path) {
            Err("another page has that path")
        } else {
            Ok(Self(path.to_owned()))
        }
    }
}

pub struct Routes {
    exporter: Arc<Exporter>,
    telemetry_path: TelemetryPath,
    process: Arc<Process>,
    status: Arc<parking_lot::Mutex<StatusReader>>,
    config_valid: Cell<Option<bool>>,
    gzip: RefCell<Gzip>,
    /// By format, and whether it is compressed.
    scrapes: Batches<(Format, bool), Response>,
    password_checks: BlockingQueue,
    reports: BlockingQueue,
    /// Apart, so that a disk which hangs holds up no live report.
    incidents: BlockingQueue,
}

impl Routes {
    pub fn new(exporter: Arc<Exporter>, telemetry_path: TelemetryPath) -> Self {
        Self {
            exporter,
            telemetry_path,
            process: Arc::new(Process::open()),
            status: Arc::default(),
            config_valid: Cell::new(None),
            gzip: RefCell::default(),
            scrapes: Batches::new(),
            password_checks: BlockingQueue::new(limits::PASSWORD_CHECKS),
            reports: BlockingQueue::new(limits::REPORTS),
            incidents: BlockingQueue::new(limits::REPORTS),
        }
    }

    pub fn set_config_valid(&self, valid: bool) {
        self.config_valid.set(Some(valid));
    }

    pub async fn answer(&self, request: &Request, settings: &WebConfig) -> Response {
        let mut response = match self.turn_away(request, settings).await {
            Some(refusal) => refusal,
            None => self.route(request).await,
        };
        response.headers_mut().extend(settings.headers.clone());
        response
    }

    async fn turn_away(&self, request: &Request, settings: &WebConfig) -> Option<Response> {
        if settings.rate_limit.as_ref().is_some_and(|limit| !limit.allows(Instant::now())) {
            return Some(refuse(Limit::HttpRate, "The web configuration's rate_limit was reached.\n"));
        }
        let authorization = request.headers.get(header::AUTHORIZATION);
        match settings.passwords.as_ref()?.check(authorization, &self.password_checks).await {
            AuthResult::Accepted => None,
            AuthResult::Busy => Some(refuse(Limit::HttpPasswordChecks, "Too many passwords are being checked.\n")),
            AuthResult::Refused => {
                let response = text(StatusCode::UNAUTHORIZED, "A user name and password are needed.\n");
                Some(with(response, header::WWW_AUTHENTICATE, "Basic realm=\"accel-exporter\""))
            }
        }
    }

    async fn route(&self, request: &Request) -> Response {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            return with(text(StatusCode::METHOD_NOT_ALLOWED, "Use GET.\n"), header::ALLOW, "GET, HEAD");
        }
        match request.uri.path() {
            path if path == self.telemetry_path.0 => self.metrics(request).await,
            LANDING => self.programs(StatusCode::OK, None).await,
            REPORT_PAGE => self.report_page(request).await,
            REPORT_JSON => self.report(request, ReportFormat::Json, JSON).await,
            REPORT_TEXT => self.report(request, ReportFormat::Text, TEXT).await,
            path if [INCIDENTS_PAGE, INCIDENTS_JSON].contains(&path) || path.starts_with(INCIDENT) => {
                self.incidents(request).await
            }
            STATUS => self.status(request).await,
            HEALTHY | READY if crate::vital::first_death().is_some() => {
                text(StatusCode::SERVICE_UNAVAILABLE, "A thread has died.\n")
            }
            HEALTHY => text(StatusCode::OK, "Healthy.\n"),
            READY if self.exporter.is_ready() => text(StatusCode::OK, "Ready.\n"),
            READY => text(StatusCode::SERVICE_UNAVAILABLE, "Waiting for the first sample.\n"),
            _ => text(StatusCode::NOT_FOUND, "Not found. The pages are listed at /.\n"),
        }
    }

    async fn programs(&self, status: StatusCode, notice: Option<&'static str>) -> Response {
        let (exporter, path) = (Arc::clone(&self.exporter), self.telemetry_path.clone());
        let response = match self.reports.run(move || landing::render(&exporter, &path.0, notice)).await {
            Some(Ok(page)) => respond(status, HTML, page),
            Some(Err(error)) => failure("the list of programs", error.into()),
            None => {
                Limit::HttpReports.refuse(1);
                respond(status, HTML, landing::render_busy(&self.telemetry_path.0))
            }
        };
        with(response, header::CACHE_CONTROL, "no-store")
    }

    /// A browser that asks for an unknown app is shown those that there are.
    async fn report_page(&self, request: &Request) -> Response {
        let response = self.report(request, ReportFormat::Page, HTML).await;
        if response.status() != StatusCode::NOT_FOUND || !negotiation::asks_for_html(&request.headers) {
            return response;
        }
        self.programs(StatusCode::NOT_FOUND, Some("No program of that name has reported in the last ten minutes."))
            .await
    }

    async fn metrics(&self, request: &Request) -> Response {
        let headers = &request.headers;
        let (format, gzip) = (negotiation::format(headers), negotiation::accepts_gzip(headers));
        let scrape = || {
            let (process, config_valid) = (Arc::clone(&self.process), self.config_valid.get());
            match self.exporter.scrape(format, move |encoder| process.write(encoder, config_valid)) {
                Ok(body) => {
                    compressed(gzip.then_some(&mut *self.gzip.borrow_mut()), negotiation::content_type(format), body)
                }
                Err(error) => failure("the scrape", error),
            }
        };
        with(self.scrapes.share((format, gzip), scrape).await, header::VARY, "Accept, Accept-Encoding")
    }

    async fn report(&self, request: &Request, form: ReportFormat, content_type: &'static str) -> Response {
        let (exporter, chosen) = (Arc::clone(&self.exporter), chosen(&request.uri));
        let make =
            move || Ok(live_report::make(&exporter, &chosen, form)?.map(|body| Content::new(content_type, body)));
        in_turn(
            &self.reports,
            request,
            "No such app has reported lately. They are listed at / and by `accel-exporter top`.\n",
            make,
        )
        .await
    }

    async fn status(&self, request: &Request) -> Response {
        let (exporter, reader) = (Arc::clone(&self.exporter), Arc::clone(&self.status));
        let make = move || Ok(Some(Content::new(JSON, serde_json::to_vec(&reader.lock().read(&exporter))?)));
        in_turn(&self.reports, request, "", make).await
    }

    async fn incidents(&self, request: &Request) -> Response {
        let (folder, uri) = (self.exporter.incidents.get().cloned(), request.uri.clone());
        let make = move || {
            let (folder, chosen) = (folder.as_deref(), chosen(&uri));
            match uri.path() {
                INCIDENTS_PAGE => Ok(Some(incidents::list_page(folder, &chosen))),
                INCIDENTS_JSON => Ok(Some(incidents::list_json(folder, &chosen))),
                path => incidents::one(folder, path.trim_start_matches(INCIDENT)),
            }
        };
        in_turn(&self.incidents, request, "No such incident is kept. They are listed at /incidents.\n", make).await
    }
}

fn chosen(uri: &hyper::Uri) -> Selector {
    Selector::from_query(uri.query().unwrap_or_default())
}

/// Makes a response, and compresses it, away from the thread that answers scrapes.
async fn in_turn(
    queue: &BlockingQueue,
    request: &Request,
    not_found: &'static str,
    make: impl FnOnce() -> anyhow::Result<Option<Content>> + Send + 'static,
) -> Response {
    let accepts_gzip = negotiation::accepts_gzip(&request.headers);
    let job = move || match make() {
        Ok(Some(Content { content_type, body })) => {
            compressed((accepts_gzip && content_type != BINARY).then_some(&mut Gzip::default()), content_type, body)
        }
        Ok(None) => text(StatusCode::NOT_FOUND, not_found),
        Err(error) => failure("the report", error),
    };
    let Some(outcome) = queue.run(job).await else {
        return refuse(Limit::HttpReports, "Too many reports are being made.\n");
    };
    with(outcome.unwrap_or_else(|error| failure("the report", error.into())), header::CACHE_CONTROL, "no-store")
}

fn compressed(gzip: Option<&mut Gzip>, content_type: &'static str, body: Vec<u8>) -> Response {
    match gzip.map(|gzip| gzip.compress(&body)) {
        Some(Ok(packed)) => with(respond(StatusCode::OK, content_type, packed), header::CONTENT_ENCODING, "gzip"),
        _ => respond(StatusCode::OK, content_type, body),
    }
}

fn refuse(limit: Limit, why: &'static str) -> Response {
    limit.refuse(1);
    with(text(StatusCode::TOO_MANY_REQUESTS, why), header::RETRY_AFTER, "1")
}

fn failure(what: &str, error: anyhow::Error) -> Response {
    tracing::error!("cannot make {what}: {error:#}");
    text(StatusCode::INTERNAL_SERVER_ERROR, "Failed; the exporter's log says why.\n")
}

fn text(status: StatusCode, body: &'static str) -> Response {
    respond(status, TEXT, body)
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    with(with(response, header::CONTENT_TYPE, content_type), header::X_CONTENT_TYPE_OPTIONS, "nosniff")
}

fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
