//! Checked, zero-copy decoding and encoding of what Yjs providers send.
//!
//! [`Message`] is a y-websocket frame, and [`hocuspocus`] wraps the same messages in its own framing.
//! Payloads stay bytes: an update is checked by [`crate::guard`], the others by [`state_vector`] and [`presence`].

pub mod hocuspocus;
mod message;
pub mod presence;
pub mod state_vector;
#[cfg(test)]
mod tests;

pub use message::Message;
