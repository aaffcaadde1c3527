//! The page on which a person asks, watches and approves. It is three fixed files, and gets all else from the API.

use axum::Router;
use axum::routing::get;

/// No other site may frame the page, where it could lay its own over the buttons. A run's page has inline styles.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const FILES: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page.js")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page.css")),
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut routes = Router::new();
    for (path, kind, text) in FILES {
        let headers = [
            ("content-type", kind),
            ("content-security-policy", POLICY),
            ("cross-origin-opener-policy", "same-origin"),
        ];
        routes = routes.route(path, get(async move || (headers, text)));
    }
    routes
}
