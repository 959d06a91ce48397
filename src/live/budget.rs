//! How many steps a frame can afford.

use std::time::Duration;

/// The share of a time budget that is planned for; the rest absorbs noise.
const HEADROOM: f64 = 0.7;
/// Recording costs the host a few microseconds a step, so a time budget buys at most this many.
const MAX_STEPS: f64 = 64.0;

/// How much to train in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// Exactly this many steps.
    Steps(u32),
    /// As many steps as take this long on the GPU.
    Time {
        /// The GPU time to spend.
        training: Duration,
        /// How long the last frame took. Without timestamps, a late frame is the only sign that steps
        /// have become dearer: under vsync, one that is on time says nothing.
        last_frame: Duration,
        /// How long a frame should take.
        target_frame: Duration,
    },
}

#[derive(Debug)]
pub struct Pacer {
    step_seconds: f64,
    has_timestamps: bool,
    /// Falls when frames are late, and creeps back to 1.
    throttle: f64,
    /// A fraction of a step left over from earlier frames.
    credit: f64,
}

impl Pacer {
    pub fn new(step: Duration) -> Self {
        Self { step_seconds: step.as_secs_f64().max(1e-7), has_timestamps: false, throttle: 1.0, credit: 0.0 }
    }

    pub fn step_time(&self) -> Duration {
        Duration::from_secs_f64(self.step_seconds)
    }

    /// Learns from a timed pass. One hiccup can raise the estimate by a fifth at most.
    pub fn observe(&mut self, elapsed: Duration, steps: u32) {
        let seen = (elapsed.as_secs_f64() / f64::from(steps)).min(2.0 * self.step_seconds);
        self.step_seconds += 0.2 * (seen - self.step_seconds);
        (self.has_timestamps, self.throttle) = (true, 1.0);
    }

    pub fn steps(&mut self, budget: Budget) -> u32 {
        let (training, is_late) = match budget {
            Budget::Steps(steps) => return steps,
            Budget::Time { training, last_frame, target_frame } => {
                (training, last_frame.as_secs_f64() > 1.25 * target_frame.as_secs_f64())
            }
        };
        if !self.has_timestamps {
            self.throttle = if is_late { 0.8 * self.throttle } else { self.throttle + 0.02 }.clamp(0.1, 1.0);
        }
        let affordable =
            (HEADROOM * self.throttle * training.as_secs_f64() / self.step_seconds).min(MAX_STEPS);
        // A step dearer than the whole budget is taken every few frames.
        self.credit += affordable;
        let steps = self.credit.floor();
        self.credit -= steps;
        steps as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(last_frame_ms: u64) -> Budget {
        let [training, last_frame, target_frame] = [4, last_frame_ms, 16].map(Duration::from_millis);
        Budget::Time { training, last_frame, target_frame }
    }

    fn steps_in(frames: u32, pacer: &mut Pacer, last_frame_ms: u64) -> u32 {
        (0..frames).map(|_| pacer.steps(budget(last_frame_ms))).sum()
    }

    #[test]
    fn late_frames_slow_training_until_they_stop() {
        let mut pacer = Pacer::new(Duration::from_micros(100));
        assert!((27..=28).contains(&steps_in(1, &mut pacer, 16)));
        steps_in(10, &mut pacer, 33);
        assert!(steps_in(1, &mut pacer, 33) <= 4);
        steps_in(60, &mut pacer, 16);
        assert!(steps_in(1, &mut pacer, 16) >= 27);
    }

    #[test]
    fn timestamps_correct_the_first_estimate() {
        let mut pacer = Pacer::new(Duration::from_micros(100));
        (0..50).for_each(|_| pacer.observe(Duration::from_millis(4), 10));
        assert!((69..=71).contains(&steps_in(10, &mut pacer, 33)));
    }

    #[test]
    fn a_dear_step_is_spread_over_frames() {
        assert!((8..=9).contains(&steps_in(100, &mut Pacer::new(Duration::from_millis(32)), 16)));
    }
}
