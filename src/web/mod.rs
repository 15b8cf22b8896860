//! The HTTP server, on the thread that calls it.

mod address;
mod batch;
mod blocking_queue;
mod clients;
mod config;
mod connection;
mod content;
mod gzip;
pub mod incidents;
mod landing;
mod limits;
mod live_report;
mod negotiation;
mod routes;

use std::future::poll_fn;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::{LocalSet, spawn_local, yield_now};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

pub use address::ListenAddress;
pub use routes::TelemetryPath;

use crate::exporter::Exporter;
use crate::vital;
use clients::{HttpClients, PhaseTracker};
use config::{ConfigFile, WebConfig};
use routes::Routes;

/// How often deadlines and the configuration are checked.
const HOUSEKEEPING: Duration = Duration::from_secs(1);
/// How long responses that are under way may delay a stop.
const GRACE: Duration = Duration::from_secs(2);
/// A failure to accept, such as running out of descriptors, would otherwise repeat at once.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Server {
    listeners: Vec<std::net::TcpListener>,
    config_file: Option<ConfigFile>,
    settings: WebConfig,
    telemetry_path: TelemetryPath,
}

impl Server {
    pub fn bind(
        addresses: &[ListenAddress],
        config_file: Option<&Path>,
        telemetry_path: TelemetryPath,
    ) -> Result<Self> {
        let (config_file, settings) = config_file.map(ConfigFile::open).transpose()?.unzip();
        let bind = |address: &ListenAddress| {
            address
                .bind()
                .with_context(|| format!("cannot listen on {address} (choose another with --web.listen-address)"))
        };
        let listeners = addresses.iter().map(bind).collect::<Result<_>>()?;
        Ok(Self { listeners, config_file, settings: settings.unwrap_or_default(), telemetry_path })
    }

    /// Serves until SIGTERM or SIGINT, or fails when a thread has died: a restart is better than frozen data.
    pub fn run(self, exporter: Arc<Exporter>) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_name("web-slow").build()?;
        let outcome = LocalSet::new().block_on(&runtime, self.serve(exporter));
        runtime.shutdown_background();
        outcome
    }

    async fn serve(self, exporter: Arc<Exporter>) -> Result<()> {
        let Self { listeners, mut config_file, settings, telemetry_path } = self;
        let routes = Rc::new(Routes::new(exporter, telemetry_path));
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut listeners = listeners.into_iter().map(TcpListener::from_std).collect::<io::Result<Vec<_>>>()?;
        for listener in &listeners {
            tracing::info!("listening on {}", listener.local_addr()?);
        }
        if config_file.is_some() {
            routes.set_config_valid(true);
            tracing::info!(tls = settings.tls.is_some(), passwords = settings.passwords.is_some(), "web configuration");
            if settings.tls.is_none() && settings.passwords.is_none() {
                tracing::warn!("--web.config.file sets neither TLS nor passwords: serving in the clear, to anyone");
            }
        }

        let mut clients = HttpClients::default();
        // Connections close when this changes or is dropped.
        let settings = watch::Sender::new(Rc::new(settings));
        let mut housekeeping = interval(HOUSEKEEPING);
        housekeeping.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = housekeeping.tick() => {
                    if vital::first_death().is_some() {
                        break;
                    }
                    clients.close_overdue(Instant::now());
                    if let Some(file) = &mut config_file {
                        reload(file, &settings, &routes);
                    }
                }
                stream = accept(&mut listeners) => if clients.make_room() {
                    let progress = PhaseTracker::new();
                    let task = connection::serve(stream, progress.clone(), settings.subscribe(), Rc::clone(&routes));
                    clients.add(progress, spawn_local(task));
                    // Lets a connection that gave way release its descriptor before the next is taken.
                    yield_now().await;
                }
            }
        }

        tracing::info!("stopping");
        drop((listeners, settings));
        let _stops_regardless = timeout(GRACE, clients.finish()).await;
        vital::first_death().map_or(Ok(()), |death| Err(anyhow!(death)))
    }
}

async fn accept(listeners: &mut [TcpListener]) -> TcpStream {
    loop {
        // Each listener goes first in turn, so that a busy one does not starve the others.
        listeners.rotate_left(1);
        let first_ready = poll_fn(|cx| {
            listeners.iter().map(|listener| listener.poll_accept(cx)).find(Poll::is_ready).unwrap_or(Poll::Pending)
        });
        match first_ready.await {
            Ok((stream, _)) => return stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

fn reload(file: &mut ConfigFile, settings: &watch::Sender<Rc<WebConfig>>, routes: &Routes) {
    let Some(outcome) = file.reload(&settings.borrow()) else { return };
    routes.set_config_valid(outcome.is_ok());
    match outcome {
        Ok(next) => {
            settings.send_replace(Rc::new(next));
            tracing::info!("reloaded the web configuration");
        }
        Err(error) => tracing::error!("keeping the previous web configuration: {error:#}"),
    }
}
