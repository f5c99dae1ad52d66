//! Hardware that passes its calls on to a real device, and fails one of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result, error};
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status, StatusSender};
use crate::sync::lock;
use crate::{Device, ops};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Allocate,
    Write,
    Compile,
    Launch,
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call returns an error.
    AtOnce,
    /// The call finds no memory, and would succeed a second time.
    NoRoom,
    /// As in a browser, the call seems to succeed but does nothing, and so does any use of what it made.
    Late,
    /// This call and all later ones fail, and a read is never answered.
    Lost,
    /// As on Metal, the driver skips its next submission and reports nothing.
    Dropped,
}

#[derive(Default)]
pub struct Script {
    /// The number of the call to fail, and how.
    pub fault: Option<(usize, Fault)>,
    pub calls: Vec<Call>,
    /// The most threads that a kernel turns out to allow, whatever the device has said.
    pub max_threads: Option<usize>,
    /// A kernel, and how many of its workgroups one submission can hold before the system resets the device.
    pub watchdog: Option<(Handle, u32)>,
    unflushed_groups: u32,
    /// Each dispatch's kernel and workgroups.
    pub launches: Vec<(Handle, u32)>,
    /// The late failure, until the next read or flush gives it.
    status_sender: Option<StatusSender>,
    invalid: Option<(Handle, Status)>,
}

#[derive(Clone)]
pub struct Faulty {
    real: Device,
    pub info: DeviceInfo,
    pub script: Arc<Mutex<Script>>,
    /// Shared by clones, so that each can start cold without the driver's taking its time again.
    compiled: Arc<Mutex<HashMap<Arc<str>, Handle>>>,
}

fn injected() -> Error {
    error!(Device, "an injected fault")
}

impl Faulty {
    pub fn over(real: Device) -> Self {
        Self { info: real.info().clone(), real, script: Arc::default(), compiled: Arc::default() }
    }

    /// A device with an empty pool and no kernels.
    pub fn device(&self) -> Device {
        Device::new(Box::new(self.clone()), ops::built_in())
    }

    fn real(&self) -> &dyn Hardware {
        self.real.runtime().hardware()
    }

    /// Counts a call. Gives a status if it is to fail late.
    fn meet(&self, call: Call, uses: &[&Handle]) -> Result<Option<Status>> {
        let mut script = lock(&self.script);
        let number = script.calls.len();
        script.calls.push(call);
        match script.fault {
            Some((first, Fault::Lost)) if number >= first => Err(error!(Device, "the device was lost")),
            Some((due, Fault::AtOnce)) if number == due => Err(injected()),
            Some((due, Fault::NoRoom)) if number == due => Err(error!(OutOfMemory, "an injected fault")),
            Some((due, Fault::Dropped)) if number == due => {
                self.real().drop_next_submission();
                Ok(None)
            }
            Some((due, Fault::Late)) if number == due => {
                Ok(Some(script.status_sender.insert(StatusSender::default()).status()))
            }
            _ => Ok(script.invalid.clone().filter(|(bad, _)| uses.iter().any(|used| used.is(bad))).map(|(_, why)| why)),
        }
    }

    fn make(&self, call: Call, make: impl FnOnce() -> Result<Handle>) -> Result<Handle> {
        let (late, object) = (self.meet(call, &[])?, make()?);
        if let Some(status) = late {
            lock(&self.script).invalid = Some((object.clone(), status));
        }
        Ok(object)
    }

    /// The source of each kernel so far.
    pub fn sources(&self) -> Vec<Arc<str>> {
        lock(&self.compiled).keys().cloned().collect()
    }

    fn watch(&self, dispatch: &Dispatch<'_>) {
        let script = &mut *lock(&self.script);
        script.launches.push((dispatch.kernel.clone(), dispatch.groups));
        if let Some((_, patience)) = script.watchdog.as_ref().filter(|(kernel, _)| kernel.is(dispatch.kernel)) {
            script.unflushed_groups += dispatch.groups;
            if script.unflushed_groups > *patience {
                script.fault = Some((0, Fault::Lost));
            }
        }
    }

    fn judge(&self) {
        let status_sender = lock(&self.script).status_sender.take();
        status_sender.into_iter().for_each(|status_sender| status_sender.send(Err(injected())));
    }
}

impl Hardware for Faulty {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.make(Call::Allocate, || self.real().allocate(bytes))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        self.meet(Call::Write, &[buffer])?.map_or_else(|| self.real().write(buffer, data), Ok)
    }

    fn read(&self, buffer: &Handle, start: usize, sink: Sink) {
        self.real().flush();
        match self.meet(Call::Read, &[]) {
            Ok(None) => self.real().read(buffer, start, sink),
            Ok(Some(_)) => sink.finish(Err(injected())),
            Err(error) if error.message().contains("lost") => drop(sink),
            Err(error) => sink.finish(Err(error)),
        }
        self.judge();
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        if let Some(most) = lock(&self.script).max_threads.filter(|&most| most < source.threads) {
            return Err(Error::too_many_threads(source.threads, most));
        }
        self.make(Call::Compile, || {
            let Code::Text(text) = &source.code else { return self.real().compile(source) };
            let known = lock(&self.compiled).get(text).cloned();
            let kernel = known.map_or_else(|| self.real().compile(source), Ok)?;
            lock(&self.compiled).insert(text.clone(), kernel.clone());
            Ok(kernel)
        })
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        self.watch(&dispatch);
        let late = self.meet(Call::Launch, &[dispatch.buffers, &[dispatch.kernel]].concat())?;
        late.map_or_else(|| self.real().dispatch(dispatch), Ok)
    }

    fn flush(&self) {
        lock(&self.script).unflushed_groups = 0;
        self.real().flush();
        self.judge();
    }

    fn wait(&self, sink: Sink) {
        self.real().wait(sink);
    }

    fn poison(&self, buffer: &Handle, bytes: std::ops::Range<usize>) {
        self.real().poison(buffer, bytes);
    }
}
