//! A request to the peer, which is cancelled there if nobody waits for it any more.

use rmcp::ServiceError;
use rmcp::service::{RequestHandle, ServiceRole};

pub(super) struct Outgoing<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> Outgoing<R> {
    pub(super) fn new(handle: RequestHandle<R>) -> Self {
        Self(Some(handle))
    }

    pub(super) async fn response(mut self) -> Result<R::PeerResp, ServiceError> {
        let handle = self.0.as_mut().ok_or(ServiceError::TransportClosed)?;
        let response = (&mut handle.rx).await;
        self.0 = None;
        response.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl<R: ServiceRole> Drop for Outgoing<R> {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(Some("the caller stopped waiting".to_owned())));
        }
    }
}
