//! Starts jobs with `mpirun`, or with the launcher that `MPIRUN` names. Given a role, this program is a rank of one.
//!
//! `GRIDSTRIDE_TEST_LONG=1` adds a message of over 2³¹ bytes, and more programs.

#[path = "../../tests/sharded/programs.rs"]
mod programs;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use gridstride::{Array, DType, Device, Mesh, Result, Sharded, io};
use gridstride_mpi::mpi;
use gridstride_mpi::mpi::traits::{Communicator, Destination, Source};

const ROLE: &str = "GRIDSTRIDE_TEST_ROLE";

fn is_long() -> bool {
    env::var_os("GRIDSTRIDE_TEST_LONG").is_some()
}

fn play(role: &str, mesh: &Mesh) -> Result<()> {
    let ones = |rows| Sharded::split(mesh, &Array::ones(mesh.device(), [rows], DType::F32), 0);
    match (role, mesh.rank()) {
        ("programs", _) => {
            let (count, finer) = (if is_long() { 1000 } else { 100 }, mesh.subdivided(2)?);
            (0..count).try_for_each(|seed| programs::check(if seed % 4 == 0 { &finer } else { mesh }, seed))
        }
        ("shape", rank) => ones(4 + rank)?.gather().map(drop),
        ("error", 1) => Array::zeros(mesh.device(), [2], DType::F32).reshape([3]).check(),
        ("panic", 1) => panic!("on purpose"),
        ("leave", 1) => Ok(()),
        ("large", _) => {
            let rows = (1 << 29) + 5;
            let counts =
                |device: &Device, own: std::ops::Range<usize>| Array::arange(device, own.start, own.end, 1, DType::I32);
            let x =
                Sharded::from_fn(mesh, [rows], 0, counts)?.resplit_into(0, [rows, 0])?.resplit_into(0, [0, rows])?;
            let [part] = x.parts() else { unreachable!() };
            assert!(part.equal(counts(mesh.device(), 0..part.len())).all(..).item::<bool>()?);
            Ok(())
        }
        _ => ones(4)?.sum(0).map(drop),
    }
}

/// Half of the ranks make a mesh each, while a message of the application's own is on its way.
fn in_an_application() -> Result<()> {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let half = world.split_by_color(mpi::topology::Color::with_value(world.rank() % 2)).unwrap();
    let peer = half.process_at_rank((half.rank() + 1) % half.size());
    let mesh = gridstride_mpi::mesh(&half)?;
    let x = Sharded::split(&mesh, &Array::full(mesh.device(), [5], world.rank() % 2, DType::I32), 0)?;
    let (sum, received) = mpi::request::scope(|scope| {
        let _sending = mpi::request::WaitGuard::from(peer.immediate_send(scope, &[7_u8; 4][..]));
        (x.sum(0).and_then(|sum| sum.gather()?.item::<i32>()), peer.receive_vec::<u8>().0)
    });
    assert_eq!((sum?, received), (5 * (world.rank() % 2), vec![7; 4]));
    drop((half, universe));
    assert!(x.gather().unwrap_err().message().contains("MPI has ended"));
    Ok(())
}

fn job(ranks: usize, program: &Path) -> Command {
    let mut command = Command::new(env::var("MPIRUN").unwrap_or("mpirun".into()));
    command.args(["-n", &ranks.to_string()]).arg(program).env("GRIDSTRIDE_DEVICE", "cpu").stdin(Stdio::null());
    // Open MPI otherwise refuses root, and more ranks than there are cores. MPICH's ranks end after this many seconds.
    let allowed = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
    command.envs(allowed.map(|name| (name, "1"))).env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    command.env("MPIEXEC_TIMEOUT", "600");
    command
}

fn role(ranks: usize, role: &str) -> Command {
    let mut command = job(ranks, &env::current_exe().unwrap());
    command.env(ROLE, role);
    command
}

fn example(ranks: usize, name: &str) -> Command {
    let mut command = job(ranks, &env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name));
    command.arg("--small");
    command
}

/// All that it prints, if it ends as it should.
fn output(command: &mut Command, succeeds: bool) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.success(), succeeds, "{command:?}:\n{text}");
    text
}

fn random_programs_agree_with_plain_arrays() {
    (1..=3).for_each(|ranks| drop(output(&mut role(ranks, "programs"), true)));
}

fn a_rank_that_goes_astray_ends_the_job_with_its_message() {
    for (name, words) in [
        ("shape", ["rank 0 is in gather (gathering [4]", "rank 1 is in gather (gathering [5]"]),
        ("error", ["error in rank 1 of 2", "reshape"]),
        ("panic", ["error in rank 1 of 2", "on purpose"]),
        ("leave", ["rank 0 is in sum", "rank 1 is in barrier (the end of the program)"]),
    ] {
        let text = output(&mut role(2, name), false);
        assert!(words.iter().all(|words| text.contains(words)), "{text}");
    }
}

fn an_application_keeps_its_communicator() {
    output(&mut role(4, "application"), true);
}

fn training_does_not_depend_on_the_ranks() {
    let losses = [1, 3].map(|ranks| {
        let text = output(&mut example(ranks, "digits_mpi"), true);
        text.lines().filter_map(|line| line.split_once("loss ")?.1.parse().ok()).collect::<Vec<f32>>()
    });
    assert!(losses[0].len() == 3 && losses[0].iter().zip(&losses[1]).all(|(a, b)| (a - b).abs() < 0.005), "{losses:?}");
}

/// The processes that descend from this one.
fn descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect::<Vec<_>>()
        .join(" ");
    lists.split_whitespace().flat_map(str::parse).flat_map(|child| [descendants(child), vec![child]].concat()).collect()
}

fn a_killed_job_ends_and_goes_on_from_its_checkpoint() {
    let [broken, unbroken] = ["broken", "unbroken"].map(|name| {
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.safetensors"));
        _ = fs::remove_file(&path);
        path
    });
    let heat = |ranks, path: &Path, steps: u32, every: &str| {
        let mut command = example(ranks, "heat_mpi");
        command.arg("--checkpoint").arg(path).args(["--every", every, "--steps", &steps.to_string()]);
        command
    };
    // It saves after every step, so the signal most likely comes during a save.
    let mut launcher = heat(3, &broken, 1_000_000, "1").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(launcher.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "saved step 10"));
    let is_rank =
        |process: &u32| fs::read_to_string(format!("/proc/{process}/comm")).is_ok_and(|name| name == "heat_mpi\n");
    let ranks: Vec<_> = descendants(launcher.id()).into_iter().filter(is_rank).collect();
    output(Command::new("sh").args(["-c", &format!("kill -KILL {}", ranks[1])]), true);
    let start = Instant::now();
    lines.for_each(drop);
    assert!(!launcher.wait().unwrap().success());
    println!("the job ended {:.1?} after the signal", start.elapsed());
    assert!(start.elapsed() < Duration::from_secs(10));

    let load = |path: &Path| io::load_archive(&Device::cpu(), path).unwrap();
    let done = load(&broken)["steps"].item::<u32>().unwrap();
    let text = output(&mut heat(2, &broken, done + 20, "100"), true);
    assert!(done >= 10 && text.contains(&format!("from step {done}, on 2 ranks")), "{text}");
    // Two rows of 128 cells.
    assert!(text.contains("a rank sends 1024 bytes"), "{text}");
    output(&mut heat(1, &unbroken, done + 20, "100"), true);
    assert_eq!(load(&broken)["plate"].to_vec::<f32>().unwrap(), load(&unbroken)["plate"].to_vec::<f32>().unwrap());
}

fn a_message_can_pass_what_mpi_counts() {
    output(&mut role(2, "large"), true);
}

fn main() -> ExitCode {
    match env::var(ROLE).as_deref() {
        Ok("application") => in_an_application().unwrap(),
        Ok(role) => return gridstride_mpi::run(|mesh| Ok(play(role, mesh)?)),
        Err(_) => {
            macro_rules! named {
                ($($test:ident),*) => { [$((stringify!($test), $test as fn())),*] };
            }
            let usual = named!(
                random_programs_agree_with_plain_arrays,
                a_rank_that_goes_astray_ends_the_job_with_its_message,
                an_application_keeps_its_communicator,
                training_does_not_depend_on_the_ranks,
                a_killed_job_ends_and_goes_on_from_its_checkpoint
            );
            let long = named!(a_message_can_pass_what_mpi_counts).into_iter().filter(|_| is_long());
            let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
            for (name, test) in usual.into_iter().chain(long).filter(|(name, _)| name.contains(&filter)) {
                test();
                println!("test {name} ... ok");
            }
        }
    }
    ExitCode::SUCCESS
}
