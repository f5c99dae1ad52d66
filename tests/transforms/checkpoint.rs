//! What `checkpoint` saves.

use gridstride::{Array, Device, Result, checkpoint, compile, grad, vmap};

use super::{assert_agree, random};

fn diffused(u: &Array, steps: usize) -> Array {
    (0..steps).fold(u.clone(), |u, _| {
        let flow = u.tanh();
        &u + 0.1 * (flow.roll(1, 0) + flow.roll(-1, 0) + flow.roll(1, 1) + flow.roll(-1, 1) - 4.0 * &flow)
    })
}

#[test]
fn a_gradient_through_1000_steps_holds_under_100_fields() -> Result<()> {
    let device = Device::cpu();
    let u = random(&device, &[1, 128, 128], 1);
    let plain = |u: &Array| Ok(diffused(u, 1000).square());
    let saving =
        |u: &Array| (0..40).try_fold(u.clone(), |u, _| checkpoint(|u| diffused(u, 25), &u)).map(|u| u.square());
    let measured = |gradient: &dyn Fn() -> Result<Array>| {
        device.reset_peak_memory();
        let gradient = gradient()?.reshape(u.shape());
        gradient.eval().map(|()| (gradient, device.counters().peak_bytes_in_use / (4 * u.len() as u64)))
    };
    let (want, fields) = measured(&|| grad::<_, Result<Array>>(plain, &u.squeeze(0)))?;
    assert!(fields > 1000, "{fields}");
    let ways: [&dyn Fn() -> Result<Array>; 3] =
        [&|| grad(saving, &u.squeeze(0)), &|| grad(|u| vmap(saving, u), &u), &|| {
            compile(|u: Array| grad(saving, &u)).call(u.squeeze(0))
        }];
    for (number, way) in ways.into_iter().enumerate() {
        let (got, fields) = measured(way)?;
        assert!(fields < 100, "way {number} holds {fields} fields");
        assert_agree(&got, &want, 1e-6, "the gradient");
    }
    Ok(())
}
