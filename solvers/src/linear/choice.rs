//! Policy: when to look for a structure, and which to use.
//!
//! Every decision follows from counts that all ranks share.

use super::band::Band;
use super::detection::Findings;
use super::structure::Structure;

/// Up to this many components, a dense matrix costs less than GMRES without one.
const ALWAYS_DENSE: u64 = 100;
/// Up to this many, a look and a narrow band cost so little that GMRES need not struggle first.
const SHORT_LEN: u64 = 1000;
const NARROW: usize = 16;
/// The iterations of one solve that count as a struggle: with no preconditioner, and with the user's.
const STRUGGLE: usize = 10;
const STRUGGLE_WITH_HELP: usize = 30;
/// The most numbers in a band that nobody asked for.
const MAX_BAND: usize = 1 << 27;

/// What the costs of a structure depend on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub total_len: u64,
    /// Of the longest rank's part.
    pub longest: usize,
    pub is_shared: bool,
    pub is_on_gpu: bool,
}

impl Size {
    /// The structure to start with, if none is declared.
    pub fn first_structure(self) -> Option<Structure> {
        (self.total_len <= ALWAYS_DENSE && !self.is_shared).then_some(Structure::Dense)
    }

    fn is_short(self) -> bool {
        self.total_len <= SHORT_LEN && !self.is_shared
    }

    /// The iterations of one solve after which a band costs less than going on; `None` if it is too
    /// large.
    fn band_pays_after(self, band: Structure) -> Option<usize> {
        let [lower, upper] = band.band(self.longest).unwrap_or_default();
        // In iterations without a preconditioner, as measured on one core. The band is always solved
        // on one core, so a GPU's iterations are cheaper by comparison.
        let cost = 8 + (lower + upper) / 4 + lower * (lower + upper) / 100;
        let cost = if self.is_short() && lower + upper <= NARROW { 0 } else { cost };
        let handicap = if self.is_on_gpu { (self.longest / 2000).clamp(1, 20) } else { 1 };
        (self.longest.saturating_mul(Band::cost(lower, upper)) <= MAX_BAND)
            .then_some(cost * handicap)
    }
}

/// What GMRES is working with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Help {
    Nothing,
    /// A structure, and its colours.
    Matrix(Structure, usize),
    User,
}

/// What is known of the structure, and when to look again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Search {
    findings: Option<Findings>,
    /// Iterations spent struggling since the last look, and how many call for the next.
    struggled: usize,
    patience: usize,
}

impl Search {
    /// Whether an iteration of a solve is so late that a structure may do better.
    pub fn is_struggling(
        &self,
        size: Size,
        help: Help,
        iteration: usize,
        has_identity: bool,
    ) -> bool {
        iteration
            >= match help {
                Help::User => STRUGGLE_WITH_HELP,
                // Without an identity in the matrix, GMRES alone is slow from the start.
                Help::Nothing if !has_identity && self.findings.is_none() => 0,
                Help::Nothing if size.is_short() => 0,
                _ => STRUGGLE,
            }
    }

    /// Counts an iteration of struggle. Returns whether it is time to look.
    pub fn wants_look(&mut self) -> bool {
        self.struggled += 1;
        self.struggled > self.patience
    }

    pub fn note_look(&mut self, findings: Findings) {
        let patience = self.patience.saturating_mul(4).clamp(500, 50_000);
        *self = Self { findings: Some(findings), struggled: 0, patience };
    }

    /// Whether a solve that has taken so many iterations would have done better with the band.
    pub fn band_pays(&self, size: Size, iterations: usize) -> bool {
        let pays_after = self.findings.and_then(|findings| size.band_pays_after(findings.band));
        pays_after.is_some_and(|pays_after| iterations >= pays_after)
    }

    /// A structure and its cell colours that promise more than the `present` one with its colours,
    /// to a solve that has taken so many iterations. One that has failed has taken `usize::MAX`.
    pub fn better(
        &self,
        size: Size,
        present: Option<(Structure, usize)>,
        iterations: usize,
    ) -> Option<(Structure, usize)> {
        let Findings { blocks, cell_colours, is_even, band } = self.findings?;
        let present_band = present.map(|(structure, _)| structure).filter(|it| it.is_band());
        // Blocks that do not couple are the whole matrix, unless solves with them are long.
        let blocks_may_do =
            cell_colours == 1 && (present.is_none() || iterations < STRUGGLE_WITH_HELP);
        if !blocks_may_do && self.band_pays(size, iterations) {
            return (!present_band.is_some_and(|present| present.contains(band)))
                .then_some((band, 1));
        }
        let species = blocks.species();
        let is_new = present_band.is_none() && present != Some((blocks, species * cell_colours));
        let is_uneven = (species > 1 || !is_even) && iterations >= STRUGGLE;
        let may_help = cell_colours == 1 || is_uneven || iterations == usize::MAX;
        (is_new && may_help).then_some((blocks, cell_colours))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIAGONAL: Structure = Structure::BlocksByCell { species: 1 };

    fn size(len: usize) -> Size {
        Size { total_len: len as u64, longest: len, is_shared: false, is_on_gpu: false }
    }

    fn after_look(blocks: Structure, cell_colours: usize, width: usize) -> Search {
        let (mut search, band) =
            (Search::default(), Structure::Banded { lower: width, upper: width });
        assert!(search.wants_look());
        search.note_look(Findings { blocks, cell_colours, is_even: true, band });
        assert!(!search.wants_look());
        search
    }

    #[test]
    fn a_line_gets_its_band_and_a_plane_only_once_that_pays() {
        let band = |width| Some((Structure::Banded { lower: width, upper: width }, 1));
        let (line, plane) = (after_look(DIAGONAL, 2, 1), after_look(DIAGONAL, 2, 100));
        assert_eq!(line.better(size(10_000), None, 10), band(1));
        assert_eq!(line.better(size(10_000), band(2), 50), None);
        assert_eq!(plane.better(size(10_000), None, 10), None);
        assert_eq!(plane.better(size(10_000), None, 300), band(100));
        assert_eq!(plane.better(size(1 << 24), None, 300), None);
    }

    #[test]
    fn cells_that_do_not_couple_get_blocks() {
        let blocks = Structure::BlocksByCell { species: 3 };
        let search = after_look(blocks, 1, 2);
        assert_eq!(search.better(size(3000), None, 10), Some((blocks, 1)));
        assert_eq!(search.better(size(3000), Some((blocks, 3)), 10), None);
    }

    #[test]
    fn short_states_do_not_wait_for_a_struggle() {
        assert_eq!(size(80).first_structure(), Some(Structure::Dense));
        assert_eq!(Size { is_shared: true, ..size(80) }.first_structure(), None);
        let is_struggling = |len, help| Search::default().is_struggling(size(len), help, 3, true);
        assert!(is_struggling(400, Help::Nothing));
        assert!(!is_struggling(4000, Help::Nothing) && !is_struggling(400, Help::User));
    }
}
