/** The made-up cards of cards.yaml. */
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { AgentCard } from '../../src/index.js';

type Skill = [id: string, description: string, tags?: string[], example?: string];

export function readData<T>(name: string): T {
  return parse(readFileSync(new URL(name, import.meta.url), 'utf8')) as T;
}

export function sampleCards(): AgentCard[] {
  return Object.entries(readData<Record<string, { about: string; skills: Skill[] }>>('cards.yaml')).map(
    ([name, { about, skills }]) => ({
      name,
      description: about,
      version: '1.0.0',
      supportedInterfaces: [],
      capabilities: {},
      defaultInputModes: ['text/plain'],
      defaultOutputModes: ['text/plain'],
      skills: skills.map(([id, description, tags = [], example]) => ({
        id,
        name: id,
        description,
        tags,
        examples: example ? [example] : [],
      })),
    }),
  );
}
