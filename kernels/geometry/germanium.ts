// How germanium stops gamma rays.

/** In g/cm^3. */
const GERMANIUM_DENSITY = 5.323;
export const ELECTRON_MASS_KEV = 510.999;

/** Interactions per mm. */
export interface Attenuation {
  photo: number;
  compton: number;
  pair: number;
  rayleigh: number;
}

// keV, then cm^2/g for photoabsorption, Compton scattering (with binding), pair production and Rayleigh scattering,
// as Geant4 11.4's Livermore models give them. The K edge lies at 11.1 keV.
const CROSS_SECTIONS = [
  [10, 35.7, 0.07164, 0, 1.276],
  [11.09, 26.66, 0.07652, 0, 0.7595],
  [11.12, 196.2, 0.07664, 0, 0.7707],
  [15, 90.22, 0.09107, 0, 1.013],
  [20, 41.11, 0.1035, 0, 0.7321],
  [30, 13.44, 0.1168, 0, 0.413],
  [40, 5.881, 0.1231, 0, 0.2604],
  [50, 3.03, 0.1255, 0, 0.1776],
  [60, 1.753, 0.1258, 0, 0.1295],
  [80, 0.7448, 0.1244, 0, 0.07789],
  [100, 0.3811, 0.1215, 0, 0.05214],
  [125, 0.1958, 0.1171, 0, 0.03454],
  [150, 0.1132, 0.1127, 0, 0.02448],
  [200, 0.04747, 0.1048, 0, 0.01411],
  [250, 0.02438, 0.09802, 0, 0.009161],
  [300, 0.01431, 0.09219, 0, 0.006421],
  [400, 0.006378, 0.08311, 0, 0.003651],
  [500, 0.003533, 0.07612, 0, 0.00235],
  [600, 0.002239, 0.07049, 0, 0.001638],
  [800, 0.001149, 0.06209, 0, 0.0009246],
  [1000, 0.0007147, 0.05588, 0, 0.0005926],
  [1022, 0.0006837, 0.05527, 0, 0.0005675],
  [1100, 0.00059, 0.05328, 5.213e-6, 0.00049],
  [1250, 0.0004608, 0.04999, 8.899e-5, 0.0003796],
  [1500, 0.0003298, 0.04542, 0.0004412, 0.0002638],
  [2000, 0.0002024, 0.0388, 0.001635, 0.0001484],
  [3000, 0.0001089, 0.0305, 0.004471, 6.599e-5],
  [4000, 7.289e-5, 0.02546, 0.007115, 3.712e-5],
  [5000, 5.434e-5, 0.02199, 0.009459, 2.376e-5],
  [6000, 4.316e-5, 0.01942, 0.01153, 1.65e-5],
  [8000, 3.044e-5, 0.01589, 0.01505, 9.281e-6],
  [10000, 2.345e-5, 0.01353, 0.01795, 5.94e-6],
  [15000, 1.485e-5, 0.01, 0.02333, 2.64e-6],
  [20000, 1.085e-5, 0.008028, 0.0272, 1.485e-6],
];

/** Interpolated log-log between 10 keV and 20 MeV, and held constant beyond. */
export function attenuation(keV: number): Attenuation {
  let row = 1;
  while (row < CROSS_SECTIONS.length - 1 && CROSS_SECTIONS[row][0] < keV) row++;
  const below = CROSS_SECTIONS[row - 1], above = CROSS_SECTIONS[row];
  const share = Math.min(1, Math.max(0, Math.log(keV / below[0]) / Math.log(above[0] / below[0])));
  const [photo, compton, pair, rayleigh] = [1, 2, 3, 4].map((process) => {
    const low = below[process], high = above[process];
    return (low > 0 ? low * (high / low) ** share : high * share) * GERMANIUM_DENSITY / 10;
  });
  return { photo, compton, pair, rayleigh };
}
