//! An accept on a disk that stalls or fails.

use yfork_forks::Status;
use yrs::{XmlElementPrelim, XmlFragment, XmlTextPrelim};

use super::*;
use crate::document::forks::view::Accepted;
use crate::service::forks::{self, ForkHandle};

impl Server {
    /// A fork of "notes" that changes "shed" to "loft".
    fn draft(&self) -> ForkHandle {
        let (_, update) = Replica::new(1 << 30).edit(|txn| {
            let paragraph =
                txn.get_or_insert_xml_fragment("default").push_back(txn, XmlElementPrelim::empty("paragraph"));
            paragraph.push_back(txn, XmlTextPrelim::new("in the shed"));
        });
        self.create("notes", update);
        let drafting = async {
            let caller = self.state.auth.verify(&self.token).await?;
            let fork = forks::create(&self.state, &caller, &DocName::parse("notes")?, Default::default()).await?;
            let id = fork.blocks(Default::default()).await?.blocks.remove(0).id;
            let input =
                serde_json::json!({"operations": [{"type": "update", "id": id, "block": "<p>in the loft</p>"}]});
            crate::service::forks::Run::apply(
                &fork,
                Default::default(),
                None,
                futures_util::stream::iter([input.to_string().into()]),
            )
            .await?;
            Ok::<_, ApiError>(fork)
        };
        self.runtime.block_on(drafting).unwrap()
    }

    fn accept(&self, fork: &ForkHandle) -> Result<Accepted, ApiError> {
        Ok(self.runtime.block_on(fork.accept(Default::default()))?)
    }
}

#[test]
fn nobody_sees_an_accept_before_its_fsync() {
    let server = Server::start();
    let fork = server.draft();
    let mut bob = server.join("notes");
    let mut viewer = server.open(&format!("/v1/forks/{}/sync", fork.id()));
    viewer.send(Message::SyncStep1(state_vector::EMPTY).encode());
    viewer.wait_for(b"loft").unwrap();
    server.runtime.block_on(server.state.storage.flush()).unwrap();
    let (stalled, begun) = (server.disk.platter.lock(), server.disk.commits_begun.load(SeqCst));
    std::thread::scope(|scope| {
        let accepted = scope.spawn(|| server.accept(&fork));
        wait_until(|| server.disk.commits_begun.load(SeqCst) > begun);
        bob.assert_silent();
        viewer.assert_silent();
        assert!(!accepted.is_finished());
        drop(stalled);
        accepted.join().unwrap().unwrap();
        assert_eq!((bob.wait_for(b"loft"), viewer.wait_for(b"loft")), (Ok(()), Ok(())));
    });
}

#[test]
fn an_accept_that_cannot_be_stored_has_not_happened() {
    let server = Server::start();
    let fork = server.draft();
    let mut bob = server.join("notes");
    server.disk.failing.store(true, SeqCst);
    assert_eq!(server.accept(&fork).unwrap_err().code, "store_unavailable");
    assert_eq!(bob.wait_for(b"loft"), Err(1013));
    server.disk.failing.store(false, SeqCst);
    wait_until(|| server.runtime.block_on(fork.get()).is_ok());
    assert_eq!(server.runtime.block_on(fork.get()).unwrap().suggestions[0].status, Status::Pending);
    assert_eq!(server.accept(&fork).unwrap().accepted.len(), 1);
}
