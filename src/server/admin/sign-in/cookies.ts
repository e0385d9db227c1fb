import type { CookieSerializeOptions } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { AdminOptions } from '../options.js';

/** Returns the server's URL as the browser knows it, with its prefix and no closing slash. */
export function serverUrl({ settings, prefix }: AdminOptions, request: FastifyRequest): string {
  if (settings.publicUrl !== undefined) return settings.publicUrl;
  const url = settings.proxies.baseUrl(request.raw);
  return prefix ? new URL(url).origin + prefix : url;
}

/** A cookie that no script can read, and that a browser sends only below the server's URL. */
export class Cookie {
  private readonly name: string;
  private readonly attributes: CookieSerializeOptions;

  constructor(serverUrl: string, name: string, sameSite: 'strict' | 'lax') {
    const { protocol, pathname: path } = new URL(serverUrl);
    const secure = protocol === 'https:';
    // No other host of the domain can set a `__Host-` cookie, but browsers allow one only at the root path.
    this.name = (secure ? (path === '/' ? '__Host-' : '__Secure-') : '') + name;
    this.attributes = { httpOnly: true, sameSite, secure, path };
  }

  read(request: FastifyRequest): string | undefined {
    return request.cookies[this.name];
  }

  set(reply: FastifyReply, value: string, lifetimeMs: number): void {
    reply.setCookie(this.name, value, { ...this.attributes, maxAge: lifetimeMs / 1000 });
  }

  clear(reply: FastifyReply): void {
    reply.clearCookie(this.name, this.attributes);
  }
}
