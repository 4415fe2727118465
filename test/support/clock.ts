// With an engine, use `TestEngine.advance`, which also lets the engine work.
export { SimulatedClock as FakeClock } from '../../src/testing/clock.ts';
