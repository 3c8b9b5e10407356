//! The thread pool. It starts on the first job of several tasks, and its workers spin briefly before they sleep.
//!
//! A job never waits for a worker that has not joined it, so a busy machine costs little more than the lost core.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use crate::{Result, interrupt};

const MOST_THREADS: usize = 256;
const SPIN: Duration = Duration::from_micros(200);

/// Zero until it is set or first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The number of workers started. Whoever holds the lock owns the pool.
static WORKERS: Mutex<usize> = Mutex::new(0);
static JOB: AtomicPtr<Job> = AtomicPtr::new(ptr::null_mut());
/// Counts the jobs posted.
static POSTED: AtomicUsize = AtomicUsize::new(0);
/// The workers that may be looking at `JOB`.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static SLEEPERS: AtomicUsize = AtomicUsize::new(0);
static ALARM: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
/// The next task in each thread's share. A thread keeps meeting the same data, and then helps the others.
static NEXT: [Counter; MOST_THREADS] = [const { Counter(AtomicUsize::new(0)) }; MOST_THREADS];

#[repr(align(128))]
struct Counter(AtomicUsize);

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    tasks: usize,
    shares: usize,
    panicked: AtomicBool,
}

/// Sets how many threads a kernel may use, the caller's included. Zero means one for each core.
pub fn set_threads(count: usize) {
    THREADS.store(count.min(MOST_THREADS), Relaxed);
}

pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        set_threads(thread::available_parallelism().map_or(1, usize::from));
    }
    THREADS.load(Relaxed).max(1)
}

/// Runs `task` on each of `0..tasks`, in any order. One task runs at once; several may be cut short by Ctrl-C.
#[inline]
pub(crate) fn parallel(tasks: usize, task: &(dyn Fn(usize) + Sync)) -> Result<()> {
    if tasks == 1 {
        task(0);
        return Ok(());
    }
    share(tasks, task)
}

/// Runs `work` on consecutive ranges of `0..count`, each of `grain` items or the rest.
#[inline]
pub(crate) fn parallel_ranges(
    count: usize,
    grain: usize,
    work: &(dyn Fn(std::ops::Range<usize>) + Sync),
) -> Result<()> {
    let grain = grain.max(1);
    if (1..=grain).contains(&count) {
        work(0..count);
        return Ok(());
    }
    share(count.div_ceil(grain), &|task| work(task * grain..count.min((task + 1) * grain)))
}

fn share(tasks: usize, task: &(dyn Fn(usize) + Sync)) -> Result<()> {
    let shares = threads().min(tasks);
    let Some(mut workers) = (shares > 1).then(|| WORKERS.try_lock().ok()).flatten() else {
        (0..tasks).take_while(|_| !interrupt::is_requested()).for_each(task);
        return interrupt::check();
    };
    while *workers + 1 < shares {
        let place = *workers + 1;
        if thread::Builder::new().name("aner-worker".into()).spawn(move || serve(place)).is_err() {
            break;
        }
        *workers = place;
    }
    let job = Job { task, tasks, shares, panicked: AtomicBool::new(false) };
    (0..shares).for_each(|share| NEXT[share].0.store(share * tasks / shares, Relaxed));
    JOB.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
    POSTED.fetch_add(1, SeqCst);
    if SLEEPERS.load(SeqCst) > 0 {
        drop(ALARM.0.lock());
        ALARM.1.notify_all();
    }
    job.help(0);
    JOB.store(ptr::null_mut(), SeqCst);
    while !spin_until(|| INSIDE.load(SeqCst) == 0) {
        thread::yield_now();
    }
    drop(workers);
    assert!(!job.panicked.into_inner(), "a kernel panicked");
    interrupt::check()
}

impl Job<'_> {
    fn help(&self, own: usize) {
        let work = || {
            for share in (own..self.shares).chain(0..own) {
                let end = (share + 1) * self.tasks / self.shares;
                let claim = || {
                    Some(NEXT[share].0.fetch_add(1, Relaxed)).filter(|&task| task < end && !interrupt::is_requested())
                };
                std::iter::from_fn(claim).for_each(self.task);
            }
        };
        if own < self.shares && catch_unwind(AssertUnwindSafe(work)).is_err() {
            self.panicked.store(true, Relaxed);
        }
    }
}

fn serve(place: usize) {
    loop {
        let seen = POSTED.load(SeqCst);
        INSIDE.fetch_add(1, SeqCst);
        // SAFETY: a job is withdrawn, and `INSIDE` seen at zero, before it is dropped.
        if let Some(job) = unsafe { JOB.load(SeqCst).as_ref() } {
            job.help(place);
        }
        INSIDE.fetch_sub(1, SeqCst);
        if !spin_until(|| POSTED.load(Relaxed) != seen) {
            let guard = ALARM.0.lock().unwrap_or_else(PoisonError::into_inner);
            SLEEPERS.fetch_add(1, SeqCst);
            drop(ALARM.1.wait_while(guard, |()| POSTED.load(SeqCst) == seen));
            SLEEPERS.fetch_sub(1, SeqCst);
        }
    }
}

fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if done() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}
