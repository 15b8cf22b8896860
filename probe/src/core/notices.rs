//! What stays true of the process besides its devices and operations, so that a receiver that connects later hears it too.

use std::sync::OnceLock;

use accel_protocol::Message;

use super::devices::MAX_DEVICES;

static NOTICES: [OnceLock<Box<Message>>; 2 * MAX_DEVICES + 4] = [const { OnceLock::new() }; 2 * MAX_DEVICES + 4];

pub fn give(message: Message) {
    let _ = NOTICES.iter().try_fold(Box::new(message), |message, place| place.set(message).err());
}

pub fn get(index: usize) -> Option<&'static Message> {
    NOTICES.get(index)?.get().map(Box::as_ref)
}
