//! Devices, and the arrays that they make from JavaScript's data.

use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;

use super::array::{ArrayHandle, lend};
use super::stack;
use super::values::{Outcome, list, object, promise};
use crate::kernels::Definition;
use crate::{Array, DType, Device, DeviceKind, Read, s};

#[wasm_bindgen]
pub struct DeviceHandle(pub(super) Device);

#[wasm_bindgen]
impl DeviceHandle {
    #[wasm_bindgen(unchecked_return_type = "Promise<DeviceHandle>")]
    pub fn open(name: String) -> Promise {
        promise(async move { Ok(Self(Device::open_async(&name).await?).into()) })
    }

    pub fn info(&self) -> JsValue {
        let info = self.0.info();
        object(&[
            ("name", info.name().into()),
            ("emulated", (info.kind() == DeviceKind::Emulated).into()),
            ("elementTypes", list(info.dtypes().iter().map(|dtype| dtype.name()))),
            ("maxBufferBytes", (info.max_buffer_bytes() as f64).into()),
        ])
    }

    pub fn counters(&self) -> JsValue {
        let counters = self.0.counters();
        let fields = [
            ("launches", counters.launches),
            ("kernelsCompiled", counters.kernels_compiled),
            ("bytesUploaded", counters.bytes_uploaded),
            ("bytesDownloaded", counters.bytes_downloaded),
            ("bytesInUse", counters.bytes_in_use),
            ("bytesPooled", counters.bytes_pooled),
        ];
        object(&fields.map(|(name, count)| (name, (count as f64).into())))
    }

    #[wasm_bindgen(unchecked_return_type = "GPUDevice | undefined")]
    pub fn gpu(&self) -> JsValue {
        self.0.runtime().webgpu_device().into()
    }

    pub fn upload(&self, shape: &[usize], dtype: &str, bytes: &[u8]) -> Outcome<ArrayHandle> {
        ArrayHandle::new(Array::upload(&self.0, shape, dtype.parse()?, bytes)?)
    }

    /// RGBA pixels, which `copy` puts in a `GPUBuffer` whose rows are `pitch` pixels apart.
    pub fn pixels(&self, height: usize, width: usize, pitch: usize, copy: &Function) -> Outcome<ArrayHandle> {
        let (runtime, shape) = (self.0.runtime(), [height, pitch, 4]);
        let storage = runtime.allocate(&shape, DType::U8)?;
        lend(copy, |copy| runtime.copy_in(&storage, copy))?;
        ArrayHandle::new(Array::filled(&self.0, &shape, DType::U8, |_| Ok(storage))?.slice(s![.., ..width, ..]))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn define(&self, name: String, parameters: &str, wgsl: String) -> Promise {
        let mut function = Definition::new(name, parameters.split(',').map(String::from).collect(), DType::F32);
        function.wgsl = Some(wgsl);
        let device = self.0.clone();
        promise(async move { Ok(function.install(&device).await.map(|()| JsValue::UNDEFINED)?) })
    }

    /// The arrays on the stack.
    pub fn evaluate(&self) -> Outcome<()> {
        let arrays = stack::take_arrays();
        arrays.iter().try_for_each(|array| self.0.ensure_holds(array))?;
        Ok(crate::eval(&arrays)?)
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn ready(&self) -> Promise {
        completion(self.0.ready())
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn wait(&self) -> Promise {
        completion(self.0.wait_async())
    }

    #[wasm_bindgen(js_name = releaseMemory)]
    pub fn release_memory(&self) {
        self.0.release_memory();
    }
}

fn completion(read: Read<()>) -> Promise {
    promise(async { Ok(read.await.map(|()| JsValue::UNDEFINED)?) })
}
