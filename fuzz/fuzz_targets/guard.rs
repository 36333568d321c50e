//! Any bytes as updates. 0xFE, which no UTF-8 holds, ends an update, and two of them end a batch.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let updates: Vec<_> = bytes.split(|&byte| byte == 0xfe).collect();
    let batches: Vec<_> = updates.split(|update| update.is_empty()).map(<[_]>::to_vec).collect();
    yfork_fuzz::check_batches(&batches);
});
