// A canvas that shows lines and dots in space, and is turned by pointer or keys.
import type { Vector } from "../../../kernels/geometry/shapes.ts";

const EYE_MM = 1500, FIELD_MM = 720;
const RADIANS_A_PIXEL = 0.008, PIXELS_A_KEY = 12, LABEL_PIXELS = 36;
const KEYS: Record<string, number[]> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export interface Stroke {
  colour: string;
  alpha?: number;
  width?: number;
  dashed?: boolean;
  /** The opacity of the inside. With it, the path is closed. */
  fill?: number;
  glows?: boolean;
}

export class Scene {
  #yaw = 1.1;
  #pitch = 0.35;
  #zoom = 1;
  #context: CanvasRenderingContext2D;

  constructor(readonly canvas: HTMLCanvasElement, readonly paint: (scene: Scene) => void) {
    this.#context = canvas.getContext("2d")!;
    let last: PointerEvent;
    canvas.onpointerdown = (event) => canvas.setPointerCapture((last = event).pointerId);
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        this.#turn(event.clientX - last.clientX, event.clientY - last.clientY);
      }
      last = event;
    };
    canvas.onkeydown = (event) => {
      if (!KEYS[event.key]) return;
      event.preventDefault();
      this.#turn(PIXELS_A_KEY * KEYS[event.key][0], PIXELS_A_KEY * KEYS[event.key][1]);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom = Math.max(0.6, Math.min(4, this.#zoom * Math.exp(-event.deltaY / 800)));
      this.draw();
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  draw(): void {
    const { canvas } = this, ratio = devicePixelRatio;
    [canvas.width, canvas.height] = [ratio * canvas.clientWidth, ratio * canvas.clientHeight];
    this.#context.setTransform(ratio, 0, 0, ratio, canvas.width / 2, canvas.height / 2);
    this.#context.lineJoin = this.#context.lineCap = "round";
    this.paint(this);
  }

  /** In pixels from the middle; `near` is in mm towards the eye. */
  project([x, y, z]: Vector): { right: number; down: number; near: number; scale: number } {
    const { cos, sin } = Math, { clientWidth, clientHeight } = this.canvas;
    const right = x * cos(this.#yaw) + z * sin(this.#yaw), ahead = z * cos(this.#yaw) - x * sin(this.#yaw);
    const up = y * cos(this.#pitch) - ahead * sin(this.#pitch), near = y * sin(this.#pitch) + ahead * cos(this.#pitch);
    const scale = this.#zoom * Math.min(clientWidth, clientHeight) / FIELD_MM * EYE_MM / (EYE_MM - near);
    return { right: scale * right, down: -scale * up, near, scale };
  }

  line(points: Vector[], stroke: Stroke): void {
    this.#context.beginPath();
    for (const { right, down } of points.map((point) => this.project(point))) this.#context.lineTo(right, down);
    this.#finish(stroke);
  }

  ball(centre: Vector, mm: number, stroke: Stroke): void {
    const { right, down, scale } = this.project(centre);
    this.#context.beginPath();
    this.#context.arc(right, down, Math.abs(mm * scale), 0, 2 * Math.PI);
    this.#finish(stroke);
  }

  /** It stands clear of the point, on the side away from the middle. */
  label(at: Vector, text: string, colour: string): void {
    const { right, down } = this.project(at), font = "600 12px system-ui, sans-serif";
    const context = Object.assign(this.#context, { font, textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { fillStyle: colour, globalAlpha: 1, shadowBlur: 4, shadowColor: "black" });
    const angle = Math.atan2(down, right), edge = (this.canvas.clientWidth - context.measureText(text).width) / 2;
    if (Math.abs(right) > edge) return;
    context.fillText(
      text,
      Math.max(-edge, Math.min(edge, right + LABEL_PIXELS * Math.cos(angle))),
      down + LABEL_PIXELS * Math.sin(angle),
    );
  }

  #finish({ colour, alpha = 1, width = 1, dashed, fill, glows }: Stroke): void {
    const context = Object.assign(this.#context, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
    Object.assign(context, { shadowColor: colour, shadowBlur: glows ? 10 : 0 });
    context.setLineDash(dashed ? [3, 4] : []);
    if (fill !== undefined) {
      context.closePath();
      context.globalAlpha = fill;
      context.fill();
    }
    context.globalAlpha = alpha;
    context.stroke();
  }

  #turn(right: number, down: number): void {
    this.#yaw += RADIANS_A_PIXEL * right;
    this.#pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.#pitch + RADIANS_A_PIXEL * down));
    this.draw();
  }
}
