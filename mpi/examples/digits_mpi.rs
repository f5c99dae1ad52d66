//! Trains a small network on handwritten digits, with each batch split over the ranks.
//!
//! ```sh
//! cargo build --release -p gridstride-mpi --examples
//! mpirun -n 4 target/release/examples/digits_mpi [--small]
//! ```

use std::process::ExitCode;

use gridstride::io::{self, Format};
use gridstride::{Array, DType, Error, ErrorKind, Generator, Mesh, Optimizer, Result, Sharded, s, value_and_grad};

const TRAINING: usize = 1500;
const BATCH: usize = 100;

/// The weights and the bias of each layer.
type Network = [[Array; 2]; 2];

fn logits([hidden, last]: &Network, images: &Array) -> Array {
    (images.matmul(&hidden[0]) + &hidden[1]).relu().matmul(&last[0]) + &last[1]
}

fn train(mesh: &Mesh) -> Result<()> {
    let (steps, wanted) = if std::env::args().any(|argument| argument == "--small") { (60, 0.8) } else { (600, 0.9) };
    // Every rank has the whole table, and draws the same numbers.
    let (device, mut random) = (mesh.device(), Generator::new(mesh.device(), 1));
    let table = io::decode(device, include_bytes!("../../examples/data/digits.csv"), Format::Csv)?;
    let (images, labels) = (table.slice(s![.., ..64]) / 16.0, table.slice(s![.., 64]).astype(DType::I32));
    let mut network = [[64, 128], [128, 10]].map(|shape @ [inputs, outputs]| {
        [random.normal(shape, DType::F32) * (2.0 / inputs as f64).sqrt(), Array::zeros(device, [outputs], DType::F32)]
    });

    let mut optimizer = Optimizer::adam().learning_rate(0.01);
    for step in 1..=steps {
        let batch = Sharded::split(mesh, &random.integers([BATCH], 0..TRAINING, DType::I32), 0)?;
        let loss = |network: &Network| {
            let shared = (network.clone(), images.clone(), labels.clone());
            let losses = Sharded::map_with([&batch], &shared, |[rows], (network, images, labels)| {
                logits(network, &images.take(rows, 0)).cross_entropy(&labels.take(rows, 0), None)
            })?;
            losses.mean(..)?.gather()
        };
        let (loss, gradients) = value_and_grad(loss, &network)?;
        optimizer.step(&mut network, &gradients)?;
        if step % (steps / 3) == 0 && mesh.rank() == 0 {
            println!("step {step}: loss {:.3}", loss.item::<f32>()?);
        }
    }

    let guesses = logits(&network, &images.slice(s![TRAINING..])).argmax(1);
    let accuracy = guesses.equal(labels.slice(s![TRAINING..])).mean(..).item::<f32>()?;
    let finding = format!("it reads {:.1}% of the digits that it has not seen", 100.0 * accuracy);
    if accuracy < wanted {
        return Err(Error::new(ErrorKind::Argument, format!("the check failed: {finding}")));
    }
    if mesh.rank() == 0 {
        println!("ok: {finding}");
    }
    Ok(())
}

fn main() -> ExitCode {
    gridstride_mpi::run(|mesh| Ok(train(mesh)?))
}
