//! A Modbus unit, without I/O.

use std::collections::BTreeMap;

const READ_HOLDING: u8 = 3;
const WRITE_REGISTER: u8 = 6;
const ILLEGAL_ADDRESS: u8 = 2;

/// A Modbus TCP request to read registers or to write one. Both have this length.
pub type Frame = [u8; 12];

/// Whatever the unit's id and the table. Only registers that are there can be read or written.
#[derive(Default)]
pub struct Unit {
    pub registers: BTreeMap<u16, u16>,
    pub written: Vec<(u16, Vec<u16>)>,
    pub read_only: Vec<u16>,
    /// It acknowledges writes and drops them.
    pub is_deaf: bool,
    pub is_silent: bool,
}

impl Unit {
    pub fn with(values: &[(u16, &[u16])]) -> Self {
        let mut unit = Self::default();
        values.iter().for_each(|(first, words)| unit.put(*first, words));
        unit
    }

    pub fn put(&mut self, first: u16, words: &[u16]) {
        self.registers.extend((first..).zip(words.iter().copied()));
    }

    pub fn take_written(&mut self) -> Vec<(u16, Vec<u16>)> {
        std::mem::take(&mut self.written)
    }

    pub fn read(&self, first: u16, count: u16) -> Option<Vec<u16>> {
        assert!(count <= 125 && u32::from(first) + u32::from(count) <= 1 << 16);
        (0..count).map(|offset| self.registers.get(&(first + offset)).copied()).collect()
    }

    /// Says whether it acknowledges the write.
    pub fn write(&mut self, first: u16, words: Vec<u16>) -> bool {
        let is_writable = self.registers.contains_key(&first) && !self.read_only.contains(&first);
        if is_writable && !self.is_deaf {
            self.put(first, &words);
        }
        self.written.extend(is_writable.then_some((first, words)));
        is_writable
    }

    pub fn answer_frame(&mut self, frame: &Frame) -> Vec<u8> {
        let [first, operand] = [8, 10].map(|at| u16::from_be_bytes([frame[at], frame[at + 1]]));
        let body = match frame[7] {
            _ if self.is_silent => return Vec::new(),
            READ_HOLDING => self.read(first, operand).map(|words| {
                let bytes = words.into_iter().flat_map(u16::to_be_bytes);
                [READ_HOLDING, 2 * operand as u8].into_iter().chain(bytes).collect()
            }),
            WRITE_REGISTER => self.write(first, vec![operand]).then(|| frame[7..].to_vec()),
            function => panic!("function {function} is not served"),
        };
        body.map_or_else(|| exception(frame, ILLEGAL_ADDRESS), |body| reply(frame, &body))
    }
}

/// `body` begins with the function.
pub fn reply(to: &Frame, body: &[u8]) -> Vec<u8> {
    [&to[..4], &(body.len() as u16 + 1).to_be_bytes(), &to[6..7], body].concat()
}

pub fn exception(to: &Frame, code: u8) -> Vec<u8> {
    reply(to, &[to[7] | 0x80, code])
}
