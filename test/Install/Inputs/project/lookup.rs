#[no_mangle]
pub fn lookup(keys: &[u8], values: &[i32; 256], index: usize, then: fn(i32) -> i32) -> i32 {
    then(values[keys[index] as usize]) + 1
}
