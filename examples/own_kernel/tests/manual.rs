//! The manual's page on kernels quotes this example, so its samples are known to compile.

const PAGE: &str = include_str!("../../../docs/kernels.md");
const SOURCES: [&str; 4] = [
    include_str!("../build.rs"),
    include_str!("../kernels/src/lib.rs"),
    include_str!("../src/lib.rs"),
    include_str!("../src/main.rs"),
];

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_sample_is_an_excerpt() {
    let blocks = PAGE.split("```").filter_map(|block| block.strip_prefix("rust,ignore\n"));
    let samples: Vec<_> = blocks.map(unindented).collect();
    assert!(!samples.is_empty());
    for sample in samples {
        assert!(SOURCES.iter().any(|source| unindented(source).contains(&sample)), "{sample}");
    }
}
