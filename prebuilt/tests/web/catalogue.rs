//! What each tool declares about itself.

use toolwright::{Registry, Tool};
use toolwright_prebuilt::search::{self, SearchProvider, WebSearchOptions};
use toolwright_prebuilt::web::{self, HttpRequestOptions};

use crate::signature::parameters;
use crate::support::KEY;

/// Name, parameters (`?` if optional, `=` before a default), tags, whether it is discovered, and
/// its own deadline in seconds.
#[rustfmt::skip]
const CATALOGUE: [(&str, &str, &str, bool, u64); 6] = [
    ("fetch_url", r#"url timeout=10.0 max_chars=20000 start_index=0 format="text""#, "web fetch network", true, 30),
    ("web_fetch", "url", "web fetch network", true, 15),
    ("http_request", r#"url method="GET" headers? body?"#, "web http network", false, 15),
    ("web_search", "query maxResults=5", "web search", false, 15),
    ("google_web_search", r#"query model="gemini-3.8-flash" max_chars=20000"#, "web search google", true, 60),
    ("vertex_ai_search", r#"query datastore model="gemini-3.8-flash" max_chars=20000"#, "search google vertex_ai", true, 60),
];

fn built() -> [Tool; 6] {
    [
        web::fetch_url(Default::default()),
        web::web_fetch(Default::default()),
        web::http_request(HttpRequestOptions::default().allowed_hosts(["site.test"])),
        search::web_search(WebSearchOptions::new(SearchProvider::Tavily).api_key(KEY)),
        search::google_web_search(Default::default()),
        search::vertex_ai_search(Default::default()),
    ]
    .map(Result::unwrap)
}

#[test]
fn every_tool_is_as_catalogued_whether_built_or_discovered() {
    let discovered = Registry::discover().unwrap();
    for (built, (name, expected, tags, is_discovered, seconds)) in built().iter().zip(CATALOGUE) {
        assert_eq!(discovered.get(name).is_some(), is_discovered, "{name}");
        for tool in discovered.get(name).into_iter().chain([built]) {
            tool.check().unwrap();
            assert_eq!((tool.name(), &*parameters(tool)), (name, expected));
            assert_eq!(tool.tags().join(" "), tags);
            assert_eq!(tool.capabilities(), ["network_access"]);
            assert!(tool.taints() && tool.is_overridable() && !tool.sandbox_execution());
            let writes = name == "http_request";
            assert_eq!(
                (tool.is_read_only(), tool.is_destructive()),
                (!writes, writes)
            );
            // The registry's time-out comes after the tool's own.
            assert_eq!(tool.timeout().unwrap().as_secs(), seconds + 5, "{name}");
        }
    }
}
