//! What a process uses, from `/proc`.

pub fn resident_bytes(pid: u32) -> u64 {
    size(pid, "VmRSS:")
}

pub fn peak_bytes(pid: u32) -> u64 {
    size(pid, "VmHWM:")
}

fn size(pid: u32, name: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
}
