//! Forks through their public API, with a yrs teammate and a yrs viewer.

mod amend;
mod changes;
mod data;
mod detection;
mod following;
mod joins;
mod laws;
mod memory;
mod model;
mod operations;
mod parts;
mod reads;
mod records;
mod review;
mod stored_view;
mod subjects;
mod teammate;
mod text;
mod world;
