//! A registry of every prebuilt tool, with default options.

use std::error::Error;

use toolwright::Registry;
use toolwright_prebuilt::memory::{Memory, MemoryConfig};
use toolwright_prebuilt::search::{SearchProvider, WebSearchOptions};
use toolwright_prebuilt::web::HttpRequestOptions;
use toolwright_prebuilt::{agents, browser, files, js, memory, search, shell, web};

pub(crate) async fn every_tool() -> Result<Registry, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let store = Memory::sqlite(folder.path().join("memory.db"))
        .open()
        .await?;
    let config = MemoryConfig::default();
    let mut registry = Registry::discover()?;
    registry.register_all(agents::tools())?;
    registry.register_all([
        browser::browser_action(Default::default())?,
        files::file_delete(),
        files::file_move(),
        js::sandboxed_js(Default::default())?,
        memory::make_agent_memory_tool(&config)?,
        memory::make_user_memory_tool(&config)?,
        memory::memory(folder.path()),
        memory::memory_search(store.graph("default"), Default::default())?,
        memory::memory_tool(&config)?,
        search::web_search(WebSearchOptions::new(SearchProvider::Brave).api_key("a key"))?,
        shell::python_execute(Default::default())?,
        shell::terminal_execute(Default::default())?,
        web::http_request(HttpRequestOptions::default().allowed_hosts(["api.example.com"]))?,
    ])?;
    registry.register(js::run_code(&Registry::new(), Default::default())?)?;
    registry.check()?;
    Ok(registry)
}
