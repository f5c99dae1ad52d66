//! Ranks the pages of a web with 20 million links, in which a few pages get most of them.
//!
//! `cargo run --release --features io --example pagerank [-- --small] [LINKS.npz]`
//!
//! A file from `scipy.sparse.save_npz` takes the place of that web. Its element (i, j) counts the links from i to j.

mod common;

use common::{check, repeat, size};
use gridstride::io::Archive;
use gridstride::{Array, DType, Device, Generator, Result, SparseMatrix};

const DAMPING: f64 = 0.85;
const STEPS: usize = 80;

fn random_web(device: &Device, pages: usize, links: usize) -> Result<SparseMatrix> {
    let mut random = Generator::new(device, 1);
    let mut ends = |skew: i32| (random.uniform([links], DType::F32).pow(skew) * pages).astype(DType::I32) % pages;
    SparseMatrix::from_triplets([pages; 2], &ends(2), &ends(4), &Array::ones(device, [links], DType::F32))
}

/// The same steps in plain loops.
fn ranks_on_host(links: &SparseMatrix) -> Result<Vec<f64>> {
    let (starts, targets) = (links.row_starts().to_vec::<i32>()?, links.columns().to_vec::<i32>()?);
    let (counts, pages) = (links.values().astype(DType::F32).to_vec::<f32>()?, links.shape()[0]);
    let mut ranks = vec![1.0 / pages as f64; pages];
    for _ in 0..STEPS {
        let mut next = vec![0.0; pages];
        for (page, rank) in ranks.iter().enumerate() {
            let own = starts[page] as usize..starts[page + 1] as usize;
            let total: f64 = counts[own.clone()].iter().copied().map(f64::from).sum();
            for link in own.filter(|_| total > 0.0) {
                next[targets[link] as usize] += DAMPING * rank * f64::from(counts[link]) / total;
            }
        }
        let jump = (1.0 - next.iter().sum::<f64>()) / pages as f64;
        ranks = next.iter().map(|rank| rank + jump).collect();
    }
    Ok(ranks)
}

fn main() -> Result<()> {
    let device = common::device()?;
    let links = match common::argument() {
        Some(path) => Archive::open(path)?.load_sparse(&device)?,
        None => random_web(&device, size(2_000_000, 20_000), size(20_000_000, 100_000))?,
    };
    let (pages, incoming) = (links.shape()[0], links.transpose()?);
    let outgoing = links.matmul(&Array::ones(&device, [pages], links.dtype()));
    let shares = outgoing.greater(0).select(DAMPING / &outgoing, 0);
    shares.eval()?;

    let mut ranks = Array::full(&device, [pages], 1.0 / pages as f64, links.dtype());
    repeat(&device, "step", STEPS, |_| {
        let followed = incoming.matmul(&(&ranks * &shares));
        // Whoever follows no link jumps to any page.
        ranks = &followed + (1 - followed.sum(..)) / pages;
        ranks.eval()
    })?;
    let (best, places) = ranks.top_k(pages.min(5), 0);
    println!("pages {places} have the ranks {best}");

    let found = ranks.astype(DType::F32).to_vec::<f32>()?;
    let error: f64 = found.iter().zip(ranks_on_host(&links)?).map(|(&got, want)| (f64::from(got) - want).abs()).sum();
    check(error < 1e-5, format!("the ranks are within {error:.1e} of plain loops, in all"))
}
