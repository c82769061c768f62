//! Six jobs that ostler has not seen before, under a cap that they do not fit in together.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::stage::Stage;
use crate::timing::report;

const ROUNDS: usize = 3;
/// Takes so many MiB with a pause of so many seconds after each, and holds them for two seconds.
const JOB: &str = "import sys, time
held = [(b'x' * (1 << 20), time.sleep(float(sys.argv[2]))) for _ in range(int(sys.argv[1]))]
time.sleep(2)
print('done')";

pub fn capped() {
    for (mebibytes, pause, cap, fit) in
        [(150, 0.02, 400, 2), (150, 0.0, 400, 2), (100, 0.0, 350, 3), (400, 0.0, 1400, 3)]
    {
        let (mut lost, mut ratios) = (0, Vec::new());
        for _ in 0..ROUNDS {
            let stage = Stage::new();
            std::fs::write(stage.home.path().join("job.py"), JOB).unwrap();
            let run = |count: usize, through: &str| -> (Duration, usize) {
                let job = format!("{through} python3 -IS job.py {mebibytes} {pause} &\n");
                let (script, cap) = (job.repeat(count) + "wait", format!("{cap}M"));
                let mut agent = stage.ostler(&["run", "--memory", &cap, "--", "sh", "-c", &script]);
                let (began, output) = (Instant::now(), agent.stdout(Stdio::piped()).output().unwrap());
                (began.elapsed(), String::from_utf8_lossy(&output.stdout).lines().count())
            };
            let ((one_round, fitted), (took, finished)) =
                (run(fit, ""), run(6, &format!("'{}' exec --", stage.binary)));
            assert_eq!(fitted, fit);
            lost += 6 - finished;
            ratios.push(took.div_duration_f64(one_round * 6 / fit as u32));
        }
        ratios.sort_by(f64::total_cmp);
        let speed = if pause > 0.0 { "in 3 s" } else { "flat out" };
        report(
            format_args!("{mebibytes} MiB {speed} under {cap} MiB, where {fit} fit"),
            format_args!("{:.2}× the best order; {lost} of {} lost", ratios[ROUNDS / 2], 6 * ROUNDS),
        );
    }
}
