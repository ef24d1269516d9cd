use heptad_integration_tests::Site;

const COOKBOOK: &str = include_str!("../../../../docs/cookbook.md");

fn block<'a>(recipe: &'a str, language: &str) -> Option<&'a str> {
    Some(recipe.split_once(&format!("```{language}\n"))?.1.split_once("```")?.0)
}

#[tokio::test]
async fn every_recipe_passes_its_own_tests() {
    let recipes: Vec<_> = COOKBOOK.split("\n## ").skip(1).collect();
    assert_eq!(recipes.len(), 15);
    for recipe in recipes {
        let site = Site::new(block(recipe, "yaml").unwrap());
        if let Some(csv) = block(recipe, "csv") {
            site.write("facilities.csv", csv);
        }
        let report = site.run(&["test"]).await;
        assert!(report.starts_with("ok") && report.ends_with(" passed, 0 failed\n"), "{report}");
    }
}
