//! Policy: the length and the order of the next step.

/// The least that an error leaves of a step, and what any other setback leaves.
const MAX_SHRINKING: f64 = 0.1;
const SETBACK_SHRINKING: f64 = 0.25;
/// The first step's length is a guess, and may be far too short.
const MAX_FIRST_GROWTH: f64 = 100.0;

/// A step's errors, in tolerances.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Errors {
    /// That of the step as it was taken.
    pub own: f64,
    /// What it would have been if the earlier steps had had this length too: at the step's order,
    /// and at those below and above it.
    pub even: f64,
    pub lower: Option<f64>,
    pub higher: Option<f64>,
}

impl Errors {
    pub fn of_one_order(error: f64) -> Self {
        Self { own: error, even: error, lower: None, higher: None }
    }
}

/// The next step, and what chooses the one after. An error goes with the length to the power
/// `order + 1`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Controller {
    pub length: f64,
    pub order: usize,
    /// Since a step was last accepted.
    rejections: u32,
    rule: Rule,
}

#[derive(Clone, Copy, Debug)]
enum Rule {
    OneStep(OneStep),
    Multistep(Multistep),
}

impl Controller {
    /// For a method of one order, whose steps do not depend on the earlier ones.
    pub fn one_step(order: usize, length: f64) -> Self {
        Self { length, order, rejections: 0, rule: Rule::OneStep(OneStep::default()) }
    }

    /// For BDF.
    pub fn multistep(length: f64) -> Self {
        Self { length, order: 1, rejections: 0, rule: Rule::Multistep(Multistep::default()) }
    }

    /// Whether the next step's errors at the neighbouring orders could change the order.
    pub fn weighs_orders(&self) -> bool {
        matches!(self.rule, Rule::Multistep(rule) if rule.steps_at_order >= self.order)
    }

    /// Whether an output has cut a step so short that a multistep method should take it for a part of
    /// the last.
    pub fn is_sliver(&self, h: f64) -> bool {
        matches!(self.rule, Rule::Multistep(rule) if rule.is_sliver(h, self.length))
    }

    /// After a step of the length `h` has passed.
    pub fn accept(&mut self, h: f64, errors: Errors) {
        let growth = match &mut self.rule {
            Rule::OneStep(rule) => rule.growth((h, self.length), self.order, errors.own),
            Rule::Multistep(rule) => rule.growth((h, self.length), &mut self.order, errors),
        };
        let most = if std::mem::take(&mut self.rejections) > 0 { 1.0 } else { f64::INFINITY };
        self.length = growth.map_or(self.length, |growth| h * growth.min(most));
    }

    /// After a step of the length `h` has failed: for its errors, if it has any.
    pub fn reject(&mut self, h: f64, errors: Option<Errors>) {
        self.rejections += 1;
        let shrinking = errors.map_or(SETBACK_SHRINKING, |errors| match &mut self.rule {
            Rule::OneStep(rule) => rule.shrinking(h, self.order, errors.own),
            Rule::Multistep(rule) => rule.shrinking(self.rejections, &mut self.order, errors.own),
        });
        self.length = h * shrinking.max(MAX_SHRINKING);
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct OneStep {
    /// The length and the error of the last step that counted.
    last: Option<(f64, f64)>,
    last_rejected: f64,
    /// The factor by which the length of an even error changed in the last step.
    trend: Option<f64>,
}

impl OneStep {
    const SAFETY: f64 = 0.9;
    const FORESIGHT_SAFETY: f64 = 0.8;
    const MAX_GROWTH: f64 = 10.0;

    /// The factor on `h`, unless the `planned` length should stand.
    fn growth(&mut self, (h, planned): (f64, f64), order: usize, error: f64) -> Option<f64> {
        let power = 1.0 / (order + 1) as f64;
        let growth = match self.last {
            None => (Self::SAFETY * error.powf(-power)).min(MAX_FIRST_GROWTH),
            Some((last_h, last_error)) => {
                // The last error has a small say, which keeps the length steady where stability sets it.
                let steady = Self::SAFETY
                    * error.powf(-0.85 * power)
                    * last_error.max(1e-4).powf(0.2 * power);
                // Elsewhere, a solution that has got harder twice running goes on doing so.
                let trend = h / last_h * (last_error.max(1e-2) / error).powf(power);
                let trend = trend.max(self.trend.replace(trend).unwrap_or(1.0));
                let foreseen = Self::FORESIGHT_SAFETY * error.powf(-power) * trend;
                let is_at_limit = (0.75..1.25).contains(&(h / self.last_rejected));
                if is_at_limit || trend >= 1.0 { steady } else { steady.min(foreseen) }
                    .clamp(MAX_SHRINKING, Self::MAX_GROWTH)
            }
        };
        // A step that an output cut short says little about the next.
        let is_telling = h >= 0.5 * planned || h * growth > planned || error > 0.5;
        self.last = if is_telling { Some((h, error)) } else { self.last };
        is_telling.then_some(growth)
    }

    fn shrinking(&mut self, h: f64, order: usize, error: f64) -> f64 {
        self.last_rejected = h;
        Self::SAFETY * error.powf(-1.0 / (order + 1) as f64)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Multistep {
    /// The length of the last step that was no sliver, and the slivers since.
    last: Option<f64>,
    slivers: u32,
    steps_at_order: usize,
    steps_at_length: usize,
}

impl Multistep {
    /// The error that a step aims at.
    const AIM: f64 = 0.3;
    /// A higher order must promise an error so many times smaller, since it is the less stable.
    const RISE_HANDICAP: f64 = 1.5;
    /// The most by which a step may grow at each order, for the same reason.
    const MAX_GROWTH: [f64; 5] = [10.0, 4.0, 2.5, 2.0, 2.0];
    /// A change within this range is not worth new factors of the matrix.
    const DEAD_BAND: std::ops::RangeInclusive<f64> = 0.95..=1.1;
    const SLIVER: f64 = 0.01;
    const MAX_SLIVERS: u32 = 4;

    fn is_sliver(self, h: f64, planned: f64) -> bool {
        self.slivers < Self::MAX_SLIVERS
            && self.last.is_some_and(|last| h < Self::SLIVER * last.min(planned))
    }

    /// Takes the order that promises the longest step. Returns the factor on `h`, unless the `planned`
    /// length should stand.
    fn growth(
        &mut self,
        (h, planned): (f64, f64),
        order: &mut usize,
        errors: Errors,
    ) -> Option<f64> {
        if self.is_sliver(h, planned) {
            self.slivers += 1;
            return None;
        }
        let gain =
            |order: usize, error: f64| (order, (Self::AIM / error).powf(1.0 / (order + 1) as f64));
        let lower = errors.lower.map(|error| gain(*order - 1, error));
        let higher = errors.higher.map(|error| gain(*order + 1, Self::RISE_HANDICAP * error));
        let others = lower.into_iter().chain(higher).filter(|_| self.steps_at_order >= *order);
        let (best, gain) =
            others.fold(
                gain(*order, errors.even),
                |best, other| if other.1 > best.1 { other } else { best },
            );
        (self.slivers, self.steps_at_order, self.steps_at_length) =
            (0, self.steps_at_order + 1, self.steps_at_length + 1);
        self.change_order(order, best);

        let most = self.last.replace(h).map_or(MAX_FIRST_GROWTH, |_| Self::MAX_GROWTH[best - 1]);
        // Steps that grow one after another make a high order unstable.
        let has_rested = 2 * self.steps_at_length >= best;
        if Self::DEAD_BAND.contains(&gain) || (gain > 1.0 && !has_rested) {
            return Some(1.0);
        }
        self.steps_at_length = 0;
        Some(if gain > 1.0 { gain.min(most) } else { (gain * Self::DEAD_BAND.start()).max(0.5) })
    }

    fn shrinking(&mut self, rejections: u32, order: &mut usize, error: f64) -> f64 {
        self.steps_at_length = 0;
        if rejections == 1 {
            // The earlier steps stay as they are, so the error falls more slowly than the order says.
            return (0.5 / error).powf(2.0 / (*order + 2) as f64);
        }
        // That may be a kink, which no high order helps with.
        self.change_order(order, if rejections == 2 { (*order - 1).max(1) } else { 1 });
        0.5 / error
    }

    fn change_order(&mut self, order: &mut usize, to: usize) {
        if std::mem::replace(order, to) != to {
            self.steps_at_order = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps to `t = 1` where the error at an order is `(h / scale(t, order))^(order + 1)`. Returns the
    /// steps and the rejections.
    fn run(controller: &mut Controller, scale: impl Fn(f64, usize) -> f64) -> (u32, u32) {
        let (mut t, mut steps, mut rejections) = (0.0, 0, 0);
        while t < 1.0 {
            let (h, order) = (controller.length, controller.order);
            let error = |order: usize| (h / scale(t + h, order)).powi(order as i32 + 1);
            let (lower, higher) =
                ((order > 1).then(|| error(order - 1)), (order < 5).then(|| error(order + 1)));
            let errors = Errors { lower, higher, ..Errors::of_one_order(error(order)) };
            if errors.own <= 1.0 {
                controller.accept(h, errors);
                (t, steps) = (t + h, steps + 1);
            } else {
                controller.reject(h, Some(errors));
                rejections += 1;
            }
        }
        (steps, rejections)
    }

    #[test]
    fn a_solution_that_gets_ever_harder_costs_few_rejections() {
        let (steps, rejections) =
            run(&mut Controller::one_step(4, 0.1), |t, _| 0.2 * (1.0 - t).abs() + 1e-6);
        assert!(steps < 100 && rejections <= 2, "{steps} and {rejections}");
    }

    #[test]
    fn the_order_that_allows_the_longest_steps_is_found_and_kept() {
        for best in 1..=5 {
            let mut controller = Controller::multistep(1e-6);
            let (steps, rejections) =
                run(&mut controller, |_, order| 0.01 / (1 + order.abs_diff(best)) as f64);
            assert!(
                controller.order == best && steps < 230 && rejections == 0,
                "{steps}: {controller:?}"
            );
        }
    }

    #[test]
    fn repeated_rejections_lower_the_order() {
        let mut controller = Controller::multistep(1e-6);
        run(&mut controller, |_, order| 0.01 * order as f64);
        let orders = [(); 3].map(|()| {
            controller.reject(controller.length, Some(Errors::of_one_order(1e6)));
            controller.order
        });
        assert_eq!(orders, [5, 4, 1]);
    }

    #[test]
    fn a_step_that_an_output_cuts_very_short_changes_nothing() {
        for mut controller in [Controller::one_step(4, 1e-3), Controller::multistep(1e-3)] {
            run(&mut controller, |_, _| 0.01);
            let planned = controller.length;
            controller.accept(1e-9, Errors::of_one_order(1e-12));
            assert_eq!(controller.length, planned);
        }
    }
}
