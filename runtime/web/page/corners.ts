import { A180, CRYSTAL_RADIUS, shapeOf, toWorld, type Vector } from "../../../kernels/geometry/mod.ts";

/** The corners of a crystal's cut at one depth, in the world. */
export function cornersOf(crystal: number, z: number): Vector[] {
  const { sides } = shapeOf(crystal);
  return sides.map((side, index) => {
    const [[a, b, p], [c, d, q]] = [side, sides.at(index - 1)!]
      .map(({ normal, offset }) => [normal[0], normal[1], offset - normal[2] * z]);
    const x = (p * d - b * q) / (a * d - b * c), y = (a * q - p * c) / (a * d - b * c);
    // The cylinder rounds the corners off towards the back.
    const share = Math.min(1, 1.08 * CRYSTAL_RADIUS / Math.hypot(x, y));
    return toWorld(A180[crystal], [share * x, share * y, z]);
  });
}
