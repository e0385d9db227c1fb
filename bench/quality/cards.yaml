# Made-up agents, written by a language model. A skill is [id, description, tags, example]; the last two are optional.
polyglot:
  about: Professional translation between 40 languages.
  skills:
    - [
        translate,
        Translates documents and keeps their formatting,
        [translation, localization],
        Translate this into German,
      ]
    - [detect-language, Tells which language a text is written in]
digest:
  about: Makes long reading short.
  skills:
    - [summarize, Summarizes articles and reports as a paragraph or bullet points, [summary, tldr]]
redpen:
  about: A copy editor for English prose.
  skills:
    - [proofread, 'Corrects spelling, grammar and punctuation', [editing]]
    - [tone, Rewrites a text to be more formal or more casual]
scribe:
  about: Speech to text.
  skills:
    - [transcribe, Transcribes audio recordings with speaker labels and timestamps, [audio, asr]]
    - [subtitles, Creates SRT subtitles for a video]
narrator:
  about: Natural voices for your content.
  skills:
    - [text-to-speech, Reads text aloud and returns an MP3, [tts, voice]]
canvas:
  about: Generates images from a prompt.
  skills:
    - [illustrate, 'Draws illustrations, logos and concept art', [image, art], A watercolor fox in the snow]
darkroom:
  about: Photo editing.
  skills:
    - [remove-background, Removes the background of a photo]
    - [upscale, Increases the resolution of an image up to four times]
paperlens:
  about: Optical character recognition for scans and PDFs.
  skills:
    - [ocr, Extracts text and tables from scanned pages, [pdf, scan]]
payables:
  about: The accounts payable agent of the finance department.
  skills:
    - [match-invoice, Matches supplier invoices against purchase orders, [invoice, ap]]
    - [schedule-payment, Schedules payment of an approved invoice]
expenses:
  about: Handles employee expense claims.
  skills:
    - [
        reimburse,
        Checks receipts against the travel policy and files a reimbursement,
        [expenses],
        Claim 40 EUR for a taxi,
      ]
sentinel:
  about: Real-time risk scoring for card payments.
  skills:
    - [anomaly-detection, Scores a transaction for the likelihood of fraud, [fraud, risk]]
fx:
  about: Foreign exchange rates, live and historical.
  skills:
    - [convert, Converts an amount between currencies, [currency], How much is 100 USD in JPY?]
ticker:
  about: Equity research assistant.
  skills:
    - [quote, Gives the current price of a stock or fund, [stocks, markets]]
    - [earnings, Analyzes a company's quarterly earnings and filings]
levy:
  about: Indirect tax for online sellers.
  skills:
    - [vat, Calculates VAT and sales tax for an order by country, [tax]]
counsel:
  about: Helps legal teams with commercial agreements. It does not give legal advice.
  skills:
    - [review-contract, Flags risky clauses in a contract, [legal, liability]]
    - [draft-nda, Drafts a non-disclosure agreement]
gatekeeper:
  about: Know-your-customer and anti-money-laundering checks.
  skills:
    - [verify-identity, Verifies a passport or driving licence against a selfie, [kyc]]
    - [sanctions, Screens a name against sanctions and watch lists, [aml]]
veil:
  about: Privacy tooling for GDPR.
  skills:
    - [redact, Finds and masks personally identifiable information in text, [pii, anonymization]]
skyway:
  about: Air travel.
  skills:
    - [book-flight, Searches and books flights, [travel, airline], London to Lisbon on Friday]
    - [flight-status, Reports delays and gate changes]
pillow:
  about: Places to stay in 90 countries.
  skills:
    - [book-hotel, Finds and reserves hotel rooms and apartments, [travel, accommodation]]
maitre:
  about: Dining concierge.
  skills:
    - [reserve-table, Reserves a table at a restaurant, [food]]
nimbus:
  about: Weather for any place on Earth.
  skills:
    - [forecast, 'Ten-day forecast of temperature, wind and precipitation', [weather]]
    - [alerts, Warnings of storms and floods]
wayfinder:
  about: Maps and routing.
  skills:
    - [route, Plans a driving or cycling route with live traffic, [directions, navigation]]
    - [geocode, Turns a street address into coordinates]
parcel:
  about: Works with all major carriers.
  skills:
    - [track, Tracks a shipment by its tracking number, [shipping, delivery]]
    - [label, Buys and prints a shipping label]
stockroom:
  about: Warehouse inventory management.
  skills:
    - [stock-level, Reports the quantity on hand of a SKU, [inventory]]
    - [forecast-demand, Forecasts demand and proposes reorders]
returns:
  about: After-sales service for the web shop.
  skills:
    - [refund, Processes returns and refunds of customers' orders, [rma]]
helpdesk:
  about: First-line customer support.
  skills:
    - [triage, Classifies support tickets by urgency and assigns them to a team, [tickets]]
pulse:
  about: Voice-of-the-customer analytics.
  skills:
    - [sentiment, 'Labels reviews and posts as positive, negative or neutral', [nlp, opinion]]
warden:
  about: Trust and safety.
  skills:
    - [moderate, 'Detects hate speech, harassment and spam in user content', [moderation, toxicity]]
agenda:
  about: Your calendar assistant.
  skills:
    - [schedule-meeting, Finds a free slot for all attendees and sends invitations, [calendar]]
postmaster:
  about: Email marketing.
  skills:
    - [campaign, Writes and sends newsletters to a mailing list, [email]]
prospector:
  about: Sales intelligence that plugs into your CRM.
  skills:
    - [enrich-lead, 'Adds company size, industry and contact details to a lead', [sales, crm]]
ranker:
  about: Search engine optimization.
  skills:
    - [seo-audit, Audits a website's keywords and backlinks, [seo]]
talent:
  about: Recruiting assistant.
  skills:
    - [screen-resume, Ranks resumes against a job description, [hiring, cv]]
    - [job-ad, Writes a job advertisement]
people-desk:
  about: Answers employees' HR questions.
  skills:
    - [leave, Requests annual leave and shows the remaining balance, [pto, vacation]]
    - [payslip, Explains a payslip and its deductions, [payroll]]
it-desk:
  about: Internal IT service desk.
  skills:
    - [reset-password, Resets a password or unlocks an account, [sso]]
    - [order-hardware, Orders a laptop or monitor]
reviewer:
  about: Reviews source code.
  skills:
    - [review-pr, Comments on bugs and style in a pull request, [code-review, git]]
testsmith:
  about: Raises test coverage.
  skills:
    - [write-tests, 'Generates unit tests for Python, Java and TypeScript', [testing]]
depwatch:
  about: Software supply chain security.
  skills:
    - [scan, Scans dependencies and container images for known vulnerabilities, [cve, sbom]]
helmsman:
  about: Operates Kubernetes clusters.
  skills:
    - [deploy, Deploys a service to staging or production, [k8s, release]]
    - [rollback, Rolls a deployment back to its previous version]
firewatch:
  about: An on-call companion for site reliability engineers.
  skills:
    - [root-cause, Correlates logs and metrics to find the cause of an incident, [observability, outage]]
thrift:
  about: FinOps for AWS, Azure and Google Cloud.
  skills:
    - [cut-costs, Finds idle resources and recommends savings, [cloud, cost]]
querist:
  about: Talk to your data warehouse.
  skills:
    - [text-to-sql, Writes and runs a SQL query from a question, [sql, analytics], Revenue by region last quarter]
    - [tune-query, Explains a slow query and suggests indexes, [postgres]]
plotter:
  about: Data visualization.
  skills:
    - [chart, 'Makes bar, line and pie charts from CSV data', [graph]]
harvester:
  about: A headless browser that collects structured data.
  skills:
    - [scrape, Scrapes web pages into JSON, [crawler]]
scholar:
  about: Academic research assistant.
  skills:
    - [find-papers, Searches the scientific literature and lists relevant papers, [arxiv, pubmed]]
    - [cite, Formats citations in APA or MLA style]
euler:
  about: A patient mathematics tutor.
  skills:
    - [solve, Solves algebra and calculus problems step by step, [math], Integrate x sin x]
apothecary:
  about: Medication reference for clinicians.
  skills:
    - [interactions, Checks drugs for interactions and gives the usual dosage, [pharmacy]]
sous-chef:
  about: Suggests recipes and weekly meal plans from the ingredients that you have, for any diet.
  skills: []
coach:
  about: A personal trainer that builds workout and running plans.
  skills: []
hearth:
  about: Smart home control.
  skills:
    - [lights, Switches and dims the lights]
    - [thermostat, Sets the heating and air conditioning]
