use crate::home::{CONFIG, Home};

#[test]
fn every_recipe_in_the_docs_is_a_valid_config() {
    let blocks = include_str!("../../docs/recipes.md").split("```toml\n").skip(1);
    let recipes: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert_eq!(recipes.len(), 4);
    for recipe in recipes {
        let home = Home::new();
        home.write(CONFIG, recipe);
        home.ok(&["config", "check"]);
    }
}
