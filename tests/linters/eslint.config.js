// scripts/lint runs this with NODE_PATH set to where scripts/install-linters has put the packages.
const js = require("@eslint/js");
const globals = require("globals");

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

module.exports = [
    js.configs.recommended,
    {
        files: ["src/**/*.js"],
        languageOptions: {globals: globals.browser},
        rules: {
            "eqeqeq": "error",
            "max-len": ["error", 150],
            "max-lines-per-function": ["error", 60],
            "no-eval": "error",
            "no-restricted-properties": ["error", ...markup.map(property => ({property, message: "Names have to stay text."}))],
            "no-var": "error",
            "prefer-const": ["error", {destructuring: "all"}],
            "semi": "error",
        },
    },
    {files: ["tests/**/*.js"], languageOptions: {sourceType: "commonjs", globals: globals.node}},
];
