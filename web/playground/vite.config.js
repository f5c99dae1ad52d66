export default {
  base: "./",
  // The photograph and the workloads are outside web/.
  server: { fs: { allow: ["..", "../../examples/data", "../../benches"] } },
};
