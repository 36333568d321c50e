//! Forks through their public API, with a yrs teammate and a yrs viewer.

mod laws;
mod model;
mod operations;
mod review;
mod teammate;
mod world;
