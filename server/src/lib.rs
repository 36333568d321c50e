//! The yfork server.
