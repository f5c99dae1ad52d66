//! `lanes` for a browser. A build for size vectorises only a loop that ends with its test, whose count is known, and which
//! is in a function apart, whose references cannot overlap. `web/tools/build.js` asks for that pass.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Lanewise;

#[inline(always)]
pub(crate) fn vectorised(run: impl FnOnce()) {
    run();
}

#[inline(always)]
pub(crate) fn prefetch(_start: *const u8, _bytes: usize) {}

/// Adds a term of `a` and `b` to each of the sums.
#[inline(never)]
pub(crate) fn accumulate<const LANES: usize>(
    sums: &mut [f32; LANES],
    a: &[f32; LANES],
    b: &[f32; LANES],
    term: impl Fn(f32, f32) -> f32,
) {
    each_lane::<LANES>(|lane| sums[lane] += term(a[lane], b[lane]));
}

#[inline(always)]
fn each_lane<const LANES: usize>(mut step: impl FnMut(usize)) {
    let mut lane = 0;
    loop {
        step(lane % LANES);
        lane += 1;
        if lane == LANES {
            break;
        }
    }
}

const RUN: usize = 32;

/// Calls `run` with the start of each run of lanes, the last of which it pads. `sizes` are the bytes in a lane of each
/// argument, and then in one of the results.
fn in_runs(out: &mut [u8], arguments: [&[u8]; 3], sizes: [usize; 4], run: &dyn Fn(*mut u8, [*const u8; 3])) {
    let lanes = out.len() / sizes[3];
    let arguments = [0, 1, 2].map(|k| &arguments[k][..lanes * sizes[k]]);
    let ([mut a, mut b, mut c], mut next) = (arguments.map(<[u8]>::as_ptr), out.as_mut_ptr());
    for _ in 0..lanes / RUN {
        run(next, [a, b, c]);
        [a, b, c] = [a.wrapping_add(RUN * sizes[0]), b.wrapping_add(RUN * sizes[1]), c.wrapping_add(RUN * sizes[2])];
        next = next.wrapping_add(RUN * sizes[3]);
    }
    let done = lanes / RUN * RUN;
    if done < lanes {
        let [mut a, mut b, mut c, mut results] = [[0_u128; RUN]; 4];
        for (k, padded) in [&mut a, &mut b, &mut c].into_iter().enumerate() {
            let rest = &arguments[k][done * sizes[k]..];
            cast_slice_mut(padded)[..rest.len()].copy_from_slice(rest);
        }
        run(results.as_mut_ptr().cast(), [&a, &b, &c].map(|padded| padded.as_ptr().cast()));
        out[done * sizes[3]..].copy_from_slice(&cast_slice(&results)[..(lanes - done) * sizes[3]]);
    }
}

macro_rules! lanewise {
    ($($argument:ident: $ty:ident),*) => {
        impl<$($ty: Pod,)* R: Pod, F: Fn($($ty),*) -> R> Lanewise<($($ty,)*)> for F {
            fn apply(self, out: &mut [u8], arguments: [&[u8]; 3]) {
                #[inline(never)]
                fn run<$($ty: Pod,)* R>(f: &impl Fn($($ty),*) -> R, out: &mut [R; RUN], $($argument: &[$ty; RUN]),*) {
                    each_lane::<RUN>(|lane| out[lane] = f($($argument[lane]),*));
                }
                let sizes = [$(size_of::<$ty>(),)* 0, 0];
                in_runs(out, arguments, [sizes[0], sizes[1], sizes[2], size_of::<R>()], &|out, [$($argument,)* ..]| {
                    // SAFETY: `in_runs` lends a run of each, aligned as its block is for such lanes, and all bits make a `Pod`.
                    unsafe { run(&self, &mut *out.cast(), $(&*$argument.cast()),*) }
                });
            }
        }
    };
}

lanewise!(a: A);
lanewise!(a: A, b: B);
lanewise!(a: A, b: B, c: C);
