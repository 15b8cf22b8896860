//! One connection, from its handshake to its close.

use std::convert::Infallible;
use std::pin::pin;
use std::rc::Rc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::clients::{HttpPhase, PhaseTracker, TrackedStream};
use super::config::WebConfig;
use super::limits;
use super::routes::Routes;
use crate::limits::Limit;

pub async fn serve(
    stream: TcpStream,
    progress: PhaseTracker,
    mut updates: watch::Receiver<Rc<WebConfig>>,
    routes: Rc<Routes>,
) {
    let _merely_slower_without = stream.set_nodelay(true);
    let settings = Rc::clone(&updates.borrow_and_update());
    let connection = HttpConnection { progress, settings: &settings, updates, routes: &routes };
    match &settings.tls {
        None => connection.speak_http(stream).await,
        // Boxed, so that plain connections do not carry its size.
        Some(tls) => {
            Box::pin(async {
                match tls.accept(stream).await {
                    Ok(stream) => connection.speak_http(stream).await,
                    Err(error) => tracing::debug!("TLS handshake failed: {error:#}"),
                }
            })
            .await;
        }
    }
}

struct HttpConnection<'a> {
    progress: PhaseTracker,
    settings: &'a WebConfig,
    updates: watch::Receiver<Rc<WebConfig>>,
    routes: &'a Routes,
}

impl HttpConnection<'_> {
    async fn speak_http(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let Self { ref progress, settings, mut updates, routes } = self;
        let service = service_fn(|request: hyper::Request<_>| async move {
            progress.enter(HttpPhase::Answering);
            let response = routes.answer(&request.into_parts().0, settings).await;
            progress.enter(HttpPhase::Sending);
            Ok::<_, Infallible>(response)
        });
        let mut http = pin!(
            http1::Builder::new()
                .header_read_timeout(None)
                .max_header_size(limits::HEADER_BYTES)
                .max_buf_size(2 * limits::HEADER_BYTES)
                // `printf 'GET …' | nc`, the only client on many a board, closes its side after the request.
                .half_close(true)
                .serve_connection(TokioIo::new(TrackedStream { stream, progress: progress.clone() }), service)
        );
        let outcome = tokio::select! {
            biased;
            outcome = http.as_mut() => outcome,
            // The exporter is stopping, or this client was let in by rules that no longer hold.
            _ = updates.changed() => {
                http.as_mut().graceful_shutdown();
                http.await
            }
        };
        if let Err(error) = outcome {
            if error.is_parse_too_large() {
                Limit::HttpHeaderSize.refuse(1);
            }
            tracing::debug!("connection failed: {error}");
        }
    }
}
