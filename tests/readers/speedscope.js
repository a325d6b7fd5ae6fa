// node speedscope.js RELEASE_FOLDER FILE: prints, as JSON, what speedscope's own importers make of the file.
// It is published only as a page, so its script is run up to the point where it has defined them.
const fs = require("fs");
const [release, file] = process.argv.slice(2);
const script = fs.readFileSync(`${release}/${fs.readdirSync(release).find((name) => /^speedscope-.*\.js$/.test(name))}`, "utf8");
const importers = script.match(/\(([\w$]+),\{importFromFileSystemDirectoryEntry:/)[1];
const loading = script.match(new RegExp(`var [\\w$]+=Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>(\\([\\w$]+\\(\\),${importers}\\))\\)`));

const page = { location: { hash: "", protocol: "file:" }, devicePixelRatio: 1, localStorage: {}, addEventListener() {},
               matchMedia: () => ({ matches: false, addEventListener() {} }) };
Object.assign(globalThis, page, { window: globalThis });
const print = console.log;
console.log = () => {};
const speedscope = eval(`${script.slice(0, loading.index)};return ${loading[1]}})()`);

speedscope.importProfileGroupFromText(file, fs.readFileSync(file, "utf8")).then((group) => {
    print(JSON.stringify(group.profiles.map((profile) => {
        const frames = [];
        profile.forEachFrame((frame) => frames.push({ name: frame.name, self: frame.getSelfWeight(), total: frame.getTotalWeight() }));
        return { name: profile.getName(), frames };
    })));
});
