//! Times the model with random weights, as `benches/peers/gpt2_torch.py` does, and prints JSON lines.

use std::time::Instant;

use gridstride::{Array, DType, Device, Generator, Optimizer, compile, value_and_grad};
use serde_json::json;

use crate::language::{Result, upload};
use crate::model::Gpt2;

const PROMPT: usize = 512;
const VOCABULARY: u32 = 50_257;

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

/// Decodes so many tokens after a prompt, and reads each back.
pub fn decode(device: &Device, dtype: DType, count: usize) -> Result<()> {
    let model = Gpt2::random(device, dtype)?.for_decoding()?;
    let prompt = Generator::new(device, 1).integers([PROMPT], 0..VOCABULARY, DType::U32).to_vec::<u32>()?;
    let mut cache = model.empty_cache()?;
    gridstride::eval(&cache)?;
    device.wait()?;
    let mut next = |tokens: &[u32], start| -> Result<u32> {
        Ok(model.read(&upload(device, tokens), start, &mut cache)?.argmax(-1).item::<i32>()? as u32)
    };

    let start = Instant::now();
    let first = next(&prompt, 0)?;
    next(&[first], PROMPT)?;
    let first_two_ms = milliseconds(start);
    let (mut eager, mut eager_ms, mut launches) = (Vec::new(), 0.0, 0);
    // The second round is the one that counts.
    for _ in 0..2 {
        let (start, before) = (Instant::now(), device.counters().launches);
        eager = vec![first];
        for n in 0..count {
            eager.push(next(&eager[n..], PROMPT + n)?);
        }
        (eager_ms, launches) =
            (milliseconds(start) / count as f64, (device.counters().launches - before) / count as u64);
    }
    let show = |mode, more| {
        println!("{}", json!({"what": "gpt2_inference", "mode": mode, "dtype": dtype.to_string(), "times": more}))
    };
    show("eager", json!({"first_two_tokens_ms": first_two_ms, "ms_per_token": eager_ms, "launches": launches}));

    let step = compile(|state| model.step(state).map(|(logits, end, cache)| (logits.argmax(-1), end, cache)));
    let (mut compiled, mut compiled_ms) = (Vec::new(), 0.0);
    for _ in 0..2 {
        let mut state = (upload(device, &[first]), Array::scalar(device, PROMPT as i32), cache);
        let (start, before) = (Instant::now(), device.counters().launches);
        compiled = vec![first];
        for _ in 0..count {
            state = step.call(state)?;
            compiled.push(state.0.item::<i32>()? as u32);
        }
        (compiled_ms, launches) =
            (milliseconds(start) / count as f64, (device.counters().launches - before) / count as u64);
        cache = state.2;
    }
    let equal = compiled.iter().zip(&eager).skip(1).filter(|(one, other)| one == other).count();
    show("compiled", json!({"ms_per_token": compiled_ms, "launches": launches, "ids_equal_to_eager": equal}));
    Ok(())
}

/// Takes steps of Adam on 8 sequences of 512 tokens.
pub fn train(device: &Device, steps: usize) -> Result<()> {
    let (mut model, mut optimizer) = (Gpt2::random(device, DType::F32)?, Optimizer::adam().learning_rate(1e-4));
    let text = Generator::new(device, 1).integers([8, PROMPT + 1], 0..VOCABULARY, DType::I32);
    text.eval()?;
    let mut step = || -> Result<f32> {
        let (loss, gradients) = value_and_grad(|model| model.loss(&text), &model)?;
        optimizer.step(&mut model, &gradients)?;
        drop(gradients);
        device.wait()?;
        Ok(loss.item()?)
    };
    let losses = [step()?, step()?, step()?];
    let (start, before) = (Instant::now(), device.counters());
    let last_loss = (0..steps).try_fold(losses[2], |_, _| step())?;
    let (after, ms_per_step) = (device.counters(), milliseconds(start) / steps as f64);
    let times = json!({
        "ms_per_step": ms_per_step,
        "peak_mib": after.peak_bytes_in_use >> 20,
        "allocations": after.allocations - before.allocations,
        "launches": (after.launches - before.launches) / steps as u64,
        "first_loss": losses[0],
        "last_loss": last_loss,
    });
    println!("{}", json!({"what": "gpt2_train", "mode": "eager", "dtype": "float32", "times": times}));
    Ok(())
}
