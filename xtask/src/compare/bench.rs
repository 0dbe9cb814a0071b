//! Installing both sides under target/compare, and running their command lines.

use std::collections::{BTreeSet, HashSet};
use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use trellium::simd::InstructionSet;
use wait4::Wait4;

use super::job::Job;
use super::timing::RULE;
use crate::{read, root, succeed, write};

pub(super) struct Bench {
    /// The CPU, the instruction set and the revision.
    pub(super) host: String,
    pub(super) cores: usize,
    pub(super) corpora: Option<PathBuf>,
    /// The inputs, models and results of one choice of data.
    folder: PathBuf,
    xtask: PathBuf,
    /// The lines that have been run since the build, whose models are therefore fresh.
    pub(super) done: HashSet<String>,
}

pub(super) fn peers(file: &str) -> PathBuf {
    root().join("xtask/peers").join(file)
}

fn installed(file: &str) -> PathBuf {
    root().join("target/compare").join(file)
}

fn python() -> Command {
    let path = if cfg!(windows) { "venv/Scripts/python.exe" } else { "venv/bin/python" };
    Command::new(installed(path))
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).current_dir(root()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn cpu() -> Option<String> {
    let Ok(facts) = fs::read_to_string("/proc/cpuinfo") else {
        return output("sysctl", &["-n", "machdep.cpu.brand_string"]);
    };
    let fact = |key| Some(facts.lines().find(|line| line.starts_with(key))?.split_once(": ")?.1);
    Some(format!("{} (family {})", fact("model name")?, fact("cpu family")?))
}

impl Bench {
    pub(super) fn new(corpora: Option<&Path>) -> Result<Self> {
        let find = |path: &Path| path.canonicalize().context(format!("{}", path.display()));
        let corpora = corpora.map(find).transpose()?;
        // Inputs and results hold only as long as the data and the script that they came from.
        let origin = (&corpora, read(&peers("inputs.py"))?);
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(origin) as u32;
        let cores = std::thread::available_parallelism()?.get();
        let host = format!(
            "{}, {cores} cores, {}; revision {}",
            cpu().as_deref().unwrap_or(std::env::consts::ARCH),
            InstructionSet::current().name(),
            output("git", &["describe", "--always", "--dirty"]).as_deref().unwrap_or("unknown"),
        );
        let (folder, xtask) = (installed(&format!("data-{key:08x}")), std::env::current_exe()?);
        Ok(Self { host, cores, corpora, folder, xtask, done: HashSet::new() })
    }

    pub(super) fn path(&self, part: &str, name: &str) -> PathBuf {
        self.folder.join(part).join(name)
    }

    /// Builds and installs what is out of date, and writes the inputs that `jobs` lack.
    pub(super) fn prepare(&self, jobs: &[&Job]) -> Result<()> {
        let build = || {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["build", "--release"]);
            cargo
        };
        succeed(build().args(["-p", "xtask", "-p", "trellium"]))?;
        succeed(
            build()
                .args(["--locked", "--manifest-path", "xtask/peers/rust/Cargo.toml"])
                .args(["--target-dir", "target/compare/rust"])
                .env("RUSTFLAGS", "-C target-cpu=native"),
        )?;
        let (pins, stamp) = (peers("requirements.txt"), installed("venv/requirements.txt"));
        if read(&stamp).ok() != Some(read(&pins)?) {
            eprintln!("installing the Python peers, which need Python 3.11 or later");
            succeed(Command::new("python3").args(["-m", "venv"]).arg(installed("venv")))?;
            succeed(
                python().args(["-m", "pip", "install", "-q", "--no-compile", "-r"]).arg(&pins),
            )?;
            write(&stamp, read(&pins)?)?;
        }
        if jobs.iter().any(|job| job.uses_python()) {
            succeed(python().args(["-m", "pip", "install", "-q", "./crates/python"]))?;
        }
        for part in ["inputs", "outputs"] {
            fs::create_dir_all(self.folder.join(part))?;
        }
        let inputs = jobs.iter().flat_map(|job| job.inputs());
        let missing: BTreeSet<_> = inputs.filter(|name| self.size(name).is_err()).collect();
        let folders = [self.folder.join("inputs"), root().join("datasets")];
        let corpora = self.corpora.clone().unwrap_or_default();
        succeed(python().arg(peers("inputs.py")).args(folders).arg(corpora).args(missing))
    }

    /// The size of an input, such as `1000 tokens`.
    pub(super) fn size(&self, input: &str) -> Result<String> {
        read(&self.path("inputs", &format!("{input}.size")))
    }

    /// The process for a line of a job. `threads` holds for our side only.
    pub(super) fn command(&self, line: &str, threads: usize) -> Command {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let (mut command, threads) = (python(), threads.to_string());
        match program {
            "trellium" => {
                command = Command::new(self.xtask.with_file_name(format!("trellium{EXE_SUFFIX}")));
                command.args(["--quiet", "--threads", &threads])
            }
            "library" => {
                command = Command::new(&self.xtask);
                command.args(["library", "--threads", &threads])
            }
            "rust" => {
                command = Command::new(installed(&format!("rust/release/rust-peers{EXE_SUFFIX}")));
                &mut command
            }
            script => command.arg(peers(script)).env("TRELLIUM_THREADS", &threads),
        };
        command.args(arguments.split_whitespace().map(|word| match word.split_at_checked(1) {
            Some(("@", name)) => self.path("inputs", name),
            Some(("%", name)) => self.path("outputs", name),
            _ => word.into(),
        }));
        // These would keep the peers' BLAS from choosing its best kernels.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        if program == "run_dynamax.py" {
            // glibc then keeps the buffers of one step for the next, as JAX does within a fit.
            command.envs([("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_MAX_", "0")]);
            command.env("MALLOC_TRIM_THRESHOLD_", "17179869184");
        }
        // Python caches what it compiles, which shortens the untimed imports.
        command.env_remove("PYTHONDONTWRITEBYTECODE");
        command.env("COMPARE_RULE", serde_json::json!(RULE).to_string());
        command
    }

    /// Runs a process with its output in a file, and returns its peak memory in bytes.
    pub(super) fn run(&self, command: &mut Command) -> Result<u64> {
        let [out, errors] = ["stdout", "stderr"].map(|name| self.path("outputs", name));
        command.stdin(Stdio::null()).stdout(File::create(out)?).stderr(File::create(&errors)?);
        let used = command.spawn().with_context(|| format!("{command:?}"))?.wait4()?;
        ensure!(used.status.success(), "{command:?}\n{}", read(&errors)?);
        Ok(used.rusage.maxrss)
    }

    /// The JSON that the last process printed.
    pub(super) fn json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&read(&self.path("outputs", "stdout"))?)?)
    }
}
